import { statIfExists } from '../paths.js';
import { type BoundInput, filesOf } from './input.js';

/** The cost of opening a file, as bytes. It also ends the count early in a large folder. */
const BYTES_PER_FILE = 4096;

/** The total size of the inputs, counted up to `enough`. Undefined if some size is unknown. */
export function bytesIn(inputs: readonly BoundInput[], enough: number): number | undefined {
  const parts = inputs.flatMap((input) => input.parts);
  if (parts.some(({ kind }) => !['text', 'file', 'files'].includes(kind))) return undefined;
  let bytes = parts.reduce(
    (sum, part) => sum + (part.kind === 'text' ? Buffer.byteLength(part.text) : 0),
    0,
  );
  for (const { path } of filesOf(parts)) {
    bytes += BYTES_PER_FILE + sizeOf(path);
    if (bytes >= enough) break;
  }
  return bytes;
}

function sizeOf(path: string): number {
  try {
    return statIfExists(path)?.size ?? 0;
  } catch {
    // The error is reported when the file is opened.
    return 0;
  }
}
