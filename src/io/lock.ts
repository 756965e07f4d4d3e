import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { Failure, toFailure } from '../events/failure.js';
import type { FolderGuard } from '../values/spool-folder.js';
import { ignore } from '../async/waiting.js';

const RETRY_MS = 100;

interface LockTimeouts {
  readonly waitMs: number;
  /** A holder that has not refreshed the lock for this long loses it, without being told. */
  readonly staleMs: number;
}

/** Returns a function that unlocks, or undefined if another process keeps the lock on `path`. */
export async function tryLock(
  path: string,
  guard: FolderGuard,
  { waitMs, staleMs }: LockTimeouts,
): Promise<(() => void) | undefined> {
  const { lockSync } = (await import('proper-lockfile')).default;
  const lockfilePath = resolve(`${path}.busy`);
  const options = { lockfilePath, realpath: false, stale: staleMs, onCompromised: ignore };
  for (let waited = 0; waited <= waitMs; waited += RETRY_MS) {
    try {
      const release = lockSync(path, options);
      const unguard = guard.removeIfKilled(lockfilePath);
      return () => {
        unguard();
        try {
          release();
        } catch {
          // The lock was lost, which must not hide how the work ended.
        }
      };
    } catch (thrown) {
      const isHeld = (thrown as NodeJS.ErrnoException).code === 'ELOCKED';
      if (!isHeld) throw toFailure(thrown, `cannot write ${path}`);
    }
    await setTimeout(RETRY_MS);
  }
}

/**
 * Runs `work` under a lock on `path`. A process that stalls for half a minute silently loses the
 * lock, so long work must check what it is about to replace.
 */
export async function exclusively<T>(
  path: string,
  guard: FolderGuard,
  work: () => Promise<T> | T,
): Promise<T> {
  const unlock = await tryLock(path, guard, { waitMs: 60_000, staleMs: 30_000 });
  if (unlock === undefined) {
    const message = `another process has been writing ${path} for a minute`;
    throw new Failure({ kind: 'IoError', class: 'environment', message });
  }
  try {
    return await work();
  } finally {
    unlock();
  }
}
