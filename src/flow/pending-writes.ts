import { isMainThread } from 'node:worker_threads';

const QUIET_MS = 100;
const LONGEST_MS = 50_000;
/** Compressing shows as no request of Node's, but as this share of a core off this thread. */
const BUSY_SHARE = 0.02;
/** A worker thread cannot tell that from the work of the other threads. */
const LONGEST_BUSY_MS = isMainThread ? LONGEST_MS : 1000;

/**
 * Waits for the writes that nodes have begun and not awaited, as a program of their own would
 * before it exits. A server or a timer that they have left running is not waited for.
 */
export async function pendingWrites(): Promise<void> {
  let wasQuiet = false;
  for (let waited = 0; waited < LONGEST_MS; waited += QUIET_MS) {
    const [cpu, loop] = [process.cpuUsage(), performance.eventLoopUtilization()];
    if (await runsOutWithin(QUIET_MS)) return;
    const { user, system } = process.cpuUsage(cpu);
    const elsewhereMs = (user + system) / 1000 - performance.eventLoopUtilization(loop).active;
    const isBusy = waited < LONGEST_BUSY_MS && elsewhereMs > QUIET_MS * BUSY_SHARE;
    const usesFiles = process.getActiveResourcesInfo().some((kind) => kind.startsWith('FSReq'));
    // On a busy machine one look may mislead.
    if (wasQuiet && !isBusy && !usesFiles) return;
    wasQuiet = !isBusy && !usesFiles;
  }
  process.emitWarning(
    'a file may still be being written, and is not waited for any longer',
    'FlowWarning',
  );
}

/** Whether Node comes to have nothing left to do. */
function runsOutWithin(ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const answer = (ranOut: boolean): void => {
      clearTimeout(timer);
      process.off('beforeExit', onEmpty);
      // Node goes on only if something is scheduled from within `beforeExit`.
      setImmediate(resolve, ranOut);
    };
    const onEmpty = (): void => answer(true);
    const timer = setTimeout(answer, ms, false).unref();
    process.on('beforeExit', onEmpty);
  });
}
