import {
  accessSync,
  appendFileSync,
  constants,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';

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

/** Replaces the bytes of a file that a user keeps. Its mode and owner stay, and so do links to it. */
export function rewrite(path: string, bytes: Buffer, beforeRename?: () => void): void {
  try {
    // A rename would replace a file that is read-only.
    accessSync(path, constants.W_OK);
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${path}`);
  }
  const { mode, nlink, uid, gid, size } = statSync(path);
  // A rename would part the file from its other hard links, or give it another owner.
  if (nlink > 1 || uid !== process.getuid!() || gid !== process.getgid!())
    overwrite(path, bytes, size);
  else writeAtomically(realPath(path), bytes, { mode: mode & 0o7777, beforeRename });
}

/** It takes the room that it needs before it changes a byte, so a full disk leaves the old text. */
function overwrite(file: string, bytes: Buffer, oldSize: number): void {
  try {
    appendFileSync(file, bytes.subarray(oldSize));
  } catch (thrown) {
    truncateSync(file, oldSize);
    throw thrown;
  }
  writeFileSync(file, bytes, { flag: 'r+', flush: true });
  truncateSync(file, bytes.length);
}
