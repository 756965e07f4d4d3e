import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { toFailure } from '../events/failure.js';
import { makeFolder } from '../io/paths.js';

/** Writes by a rename, so that a reader sees either the old file or the new one. */
export function writeWhole(
  path: string,
  content: string | Buffer,
  { draftFolder = dirname(path), flush = true } = {},
): void {
  // The global `crypto` loads lazily. Importing `node:crypto` here would slow every run.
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
