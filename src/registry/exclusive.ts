import { toFailure } from '../events/failure.js';
import type { FolderGuard } from '../stream/spool-folder.js';
import { ignore } from '../stream/waiting.js';
import { refusal } from './documents.js';

const A_MINUTE = { retries: 300, minTimeout: 20, maxTimeout: 200, randomize: true };
const STALE_MS = 30_000;

/**
 * Does some work while no other process does any on the same path. A process that stands still for
 * half a minute loses its turn unawares, so long work must check what it is about to replace.
 */
export async function exclusively<T>(
  path: string,
  guard: FolderGuard,
  work: () => Promise<T> | T,
): Promise<T> {
  const lockfilePath = `${path}.busy`;
  const release = await takeLock(path, lockfilePath);
  const unguard = guard.removeIfKilled(lockfilePath);
  try {
    return await work();
  } finally {
    unguard();
    // It fails if the turn was lost, which must not hide how the work ended.
    await release().catch(ignore);
  }
}

async function takeLock(path: string, lockfilePath: string): Promise<() => Promise<void>> {
  const { lock } = (await import('proper-lockfile')).default;
  const options = { lockfilePath, realpath: false, stale: STALE_MS, onCompromised: ignore };
  // Without the first try, it would wait out an error that cannot pass, such as a read-only folder.
  for (const retries of [0, A_MINUTE]) {
    try {
      return await lock(path, { ...options, retries });
    } catch (thrown) {
      const isHeld = (thrown as NodeJS.ErrnoException).code === 'ELOCKED';
      if (!isHeld) throw toFailure(thrown, `cannot write ${path}`);
    }
  }
  throw refusal('IoError', `another process has been writing ${path} for a minute`);
}
