const QUIET_MS = 100;
const LONGEST_MS = 50_000;
/** Compressing shows as no request of Node's, but as this share of a core or more. */
const BUSY_SHARE = 0.2;

/**
 * Waits for the writes that nodes have begun and not awaited, as a program of their own would
 * before it exits. A server or a timer that they have left running is not waited for.
 */
export async function pendingWrites(): Promise<void> {
  for (let waited = 0; waited < LONGEST_MS; waited += QUIET_MS) {
    const before = process.cpuUsage();
    if (await runsOutWithin(QUIET_MS)) return;
    const { user, system } = process.cpuUsage(before);
    const isBusy = (user + system) / 1000 > QUIET_MS * BUSY_SHARE;
    if (!isBusy && !process.getActiveResourcesInfo().some((kind) => kind.startsWith('FSReq')))
      return;
  }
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
