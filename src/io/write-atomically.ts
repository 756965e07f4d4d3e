import { chmodSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { toFailure } from '../events/failure.js';
import { makeFolder } from './paths.js';

interface WriteOptions {
  readonly temporaryFolder?: string;
  readonly flush?: boolean;
  /** The umask does not apply to it. */
  readonly mode?: number;
  /** Called at the last moment, since flushing takes long. If it throws, nothing is replaced. */
  readonly beforeRename?: () => void;
}

/** Writes by a rename, so that a reader sees either the old file or the new one. */
export function writeAtomically(
  path: string,
  content: string | Buffer,
  { temporaryFolder = dirname(path), flush = true, mode, beforeRename }: WriteOptions = {},
): void {
  // The global `crypto` loads lazily. Importing `node:crypto` here would slow every run.
  const temporary = join(temporaryFolder, `.${basename(path).slice(0, 50)}.${crypto.randomUUID()}`);
  try {
    makeFolder(dirname(path));
    try {
      writeFileSync(temporary, content, { flag: 'wx', flush, mode });
      if (mode !== undefined) chmodSync(temporary, mode);
      beforeRename?.();
      renameSync(temporary, path);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${path}`);
  }
}
