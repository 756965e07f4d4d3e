import { lookAt } from '../paths.js';
import { type BoundInput, filesOf } from './input.js';

/** What opening a file is reckoned as. It also keeps the count short in a large folder. */
const BYTES_PER_FILE = 4096;

/** False too if some input's size cannot be known before it is read. */
export function fitWithin(inputs: readonly BoundInput[], bytes: number): boolean {
  let left = bytes;
  for (const part of inputs.flatMap(({ parts }) => parts)) {
    if (part.kind === 'text') left -= part.text.length;
    else if (part.kind !== 'file' && part.kind !== 'files') return false;
    for (const { path } of filesOf([part])) {
      left -= BYTES_PER_FILE + sizeOf(path);
      if (left < 0) return false;
    }
  }
  return left >= 0;
}

function sizeOf(path: string): number {
  try {
    return lookAt(path)?.size ?? 0;
  } catch {
    // What is wrong with it is said when its turn comes.
    return 0;
  }
}
