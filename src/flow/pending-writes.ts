const QUIET_MS = 100;
const LONGEST_MS = 50_000;
/** Compressing shows as no request of Node's, but as this share of a core or more. So may other work. */
const [BUSY_SHARE, LONGEST_BUSY_MS] = [0.2, 1000];

/**
 * Waits for the writes that nodes have begun and not awaited, as a program of their own would
 * before it exits. A server or a timer that they have left running is waited for only briefly.
 */
export async function pendingWrites(): Promise<void> {
  for (let waited = 0; waited < LONGEST_MS; waited += QUIET_MS) {
    const before = process.cpuUsage();
    if (await runsOutWithin(QUIET_MS)) return;
    const { user, system } = process.cpuUsage(before);
    const isBusy = waited < LONGEST_BUSY_MS && (user + system) / 1000 > QUIET_MS * BUSY_SHARE;
    const usesFiles = process.getActiveResourcesInfo().some((kind) => kind.startsWith('FSReq'));
    if (!isBusy && !usesFiles) return;
  }
  process.emitWarning('a file is still in use, and is not waited for any longer', 'FlowWarning');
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
