import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

import { Failure, toFailure } from '../events/failure.js';
import { makeFolder } from '../io/paths.js';
import type { FolderGuard } from '../stream/spool-folder.js';
import { ignore } from '../stream/waiting.js';

/** A reader finds the old file or the new one, whole. */
export function writeWhole(
  path: string,
  content: string | Buffer,
  { draftFolder = dirname(path), flush = true } = {},
): void {
  const draft = join(draftFolder, `.${basename(path)}.${randomUUID()}`);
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

const A_MINUTE = { retries: 300, minTimeout: 20, maxTimeout: 200, randomize: true };

/** Does some work while no other process does any on the same path. */
export async function exclusively<T>(
  path: string,
  guard: FolderGuard,
  work: () => Promise<T> | T,
): Promise<T> {
  const { lock } = (await import('proper-lockfile')).default;
  const lockfilePath = `${path}.busy`;
  const take = (retries: typeof A_MINUTE | 0): ReturnType<typeof lock> =>
    lock(path, { lockfilePath, retries, realpath: false, stale: 30_000, onCompromised: ignore });
  // The library would also wait out an error that cannot pass, such as a read-only folder.
  const release = await take(0)
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ELOCKED') return take(A_MINUTE);
      throw error;
    })
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ELOCKED') throw toFailure(error, `cannot write ${path}`);
      const message = `another process has been writing ${path} for a minute`;
      throw new Failure({ kind: 'IoError', class: 'environment', message });
    });
  const unguard = guard.removeIfKilled(lockfilePath);
  try {
    return await work();
  } finally {
    unguard();
    await release();
  }
}
