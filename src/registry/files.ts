import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { toFailure } from '../events/failure.js';
import { makeFolder } from '../io/paths.js';

/** A reader finds the old file or the new one, whole. */
export function writeWhole(
  path: string,
  content: string | Buffer,
  { draftFolder = dirname(path), flush = true } = {},
): void {
  // Every run loads this file, and the global `crypto` is loaded only when it is used.
  const draft = join(draftFolder, `.${basename(path)}.${crypto.randomUUID()}`);
  try {
    makeFolder(dirname(path));
    try {
      writeFileSync(draft, content, { flag: 'wx', flush });
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${path}`);
  }
}
