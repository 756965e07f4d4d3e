import { factsOf } from './file-facts.js';
import { type BoundInput, filesOf } from './input.js';

/** The cost of opening a file, as bytes. It also ends the count early in a large folder. */
const BYTES_PER_FILE = 1024;

/** The total size of the inputs, counted up to `enough`. Undefined if some size is unknown. */
export function bytesIn(inputs: readonly BoundInput[], enough: number): number | undefined {
  const parts = inputs.flatMap((input) => input.parts);
  if (parts.some(({ kind }) => !['text', 'file', 'files'].includes(kind))) return undefined;
  let bytes = parts.reduce(
    (sum, part) => sum + (part.kind === 'text' ? Buffer.byteLength(part.text) : 0),
    0,
  );
  for (const file of filesOf(parts)) {
    bytes += BYTES_PER_FILE + (factsOf(file).size ?? 0);
    if (bytes >= enough) break;
  }
  return bytes;
}
