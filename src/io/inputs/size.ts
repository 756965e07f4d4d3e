import { lookAt } from '../paths.js';
import { type BoundInput, filesOf } from './input.js';

/** What opening a file is reckoned as. It also keeps the count short in a large folder. */
const BYTES_PER_FILE = 4096;

/** It counts no further than `enough`. Nothing if some size cannot be known before it is read. */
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
    return lookAt(path)?.size ?? 0;
  } catch {
    // What is wrong with it is said when its turn comes.
    return 0;
  }
}
