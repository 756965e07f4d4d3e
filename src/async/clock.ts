/** Time and random numbers, injected so that a test can control both. */
export interface Clock {
  /** Milliseconds on a scale that never goes back. */
  now(): number;
  /** Returns a function that cancels the timer. With `unref`, it keeps no process alive. */
  after(ms: number, action: () => void, options?: { readonly unref: boolean }): () => void;
  /** Runs `action` once pending input and output have had their turn. */
  soon(action: () => void): void;
  random(): number;
  /** For how long in all this thread has had nothing to do, if that is known. */
  idleMs?(): number;
}

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** `performance.now()` costs more for each item of a map, and has to be loaded first. */
function monotonicMs(): number {
  const time = process.hrtime();
  return time[0] * 1e3 + time[1] / 1e6;
}

const PROCESS_START = monotonicMs() - process.uptime() * 1e3;

let suspendedMs = 0;

/**
 * Runs `suspend`, and does not count its duration towards any timer, since the run's other
 * processes are suspended too.
 */
export function withoutTime(suspend: () => void): void {
  const start = monotonicMs();
  suspend();
  suspendedMs += monotonicMs() - start;
}

/** The real clock, which counts from the start of the process. */
export const systemClock: Clock = {
  now: () => monotonicMs() - PROCESS_START - suspendedMs,
  after(ms, action, options) {
    let timer: NodeJS.Timeout;
    const wait = (waitMs: number): void => {
      const before = suspendedMs;
      const due = (): void =>
        suspendedMs > before ? wait(Math.min(suspendedMs - before, ms)) : action();
      timer = setTimeout(due, Math.min(waitMs, MAX_TIMER_MS));
      if (options?.unref) timer.unref();
    };
    wait(ms);
    return () => clearTimeout(timer);
  },
  soon(action) {
    setImmediate(action);
  },
  random: Math.random,
  idleMs: () => performance.nodeTiming.idleTime,
};
