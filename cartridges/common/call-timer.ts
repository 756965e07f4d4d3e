/**
 * Time is counted in short ticks, so that a suspension (Ctrl-Z) of any length counts as two at
 * most. The host stops this process from outside, so it cannot measure the suspension itself.
 */
const TICK_MS = 250;

/** A call's time limit. It can be paused, as while a command waits for input or for its reader. */
export class CallTimer {
  private leftMs: number;
  private waits = 0;
  private since = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    seconds: number | undefined,
    private readonly expire: () => void,
  ) {
    this.leftMs = (seconds ?? Infinity) * 1000;
    this.resume();
  }

  async pauseDuring<T>(wait: Promise<T>): Promise<T> {
    if (this.waits++ === 0) this.pause();
    try {
      return await wait;
    } finally {
      if (--this.waits === 0) this.resume();
    }
  }

  cancel(): void {
    this.leftMs = Infinity;
    clearTimeout(this.timer);
  }

  private pause(): void {
    clearTimeout(this.timer);
    this.leftMs -= Math.min(performance.now() - this.since, 2 * TICK_MS);
  }

  private resume(): void {
    this.since = performance.now();
    if (this.leftMs <= 0) return this.expire();
    if (this.leftMs === Infinity) return;
    const tick = (): void => {
      this.pause();
      this.resume();
    };
    this.timer = setTimeout(tick, Math.min(this.leftMs, TICK_MS));
  }
}
