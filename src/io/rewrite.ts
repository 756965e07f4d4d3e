import { accessSync, constants, statSync } from 'node:fs';

import { toFailure } from '../events/failure.js';
import { utf16Of } from '../values/text-start.js';
import { realPath } from './paths.js';
import { writeAtomically } from './write-atomically.js';

/** The text in the encoding of `original`, with a byte order mark if that has one. */
export function encodedLike(original: Buffer, text: string): Buffer {
  const utf16 = utf16Of(original);
  if (utf16 === undefined) {
    return Buffer.from(original.toString('hex', 0, 3) === 'efbbbf' ? `\ufeff${text}` : text);
  }
  const bytes = Buffer.from(`\ufeff${text}`, 'utf16le');
  return utf16 === 'utf-16be' ? bytes.swap16() : bytes;
}

/** Replaces the bytes of a file that a user keeps. Its mode stays, and so does a link to it. */
export function rewrite(path: string, bytes: Buffer): void {
  try {
    // A rename would replace a file that is read-only.
    accessSync(path, constants.W_OK);
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${path}`);
  }
  writeAtomically(realPath(path), bytes, { mode: statSync(path).mode });
}
