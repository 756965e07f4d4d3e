import { CapError } from 'capdag/sdk';

/** A temporary file could not be written. The system's code tells the host that no item is at fault. */
export function noRoom(thrown: unknown): CapError {
  const { message, code } = thrown as NodeJS.ErrnoException;
  return new CapError(`cannot write a temporary file: ${message}`, {
    class: 'resource',
    code: code ?? 'NO_ROOM',
    hint: 'make room, or set TMPDIR to another folder',
  });
}
