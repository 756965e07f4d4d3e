import type { Clock } from '../async/clock.js';

const INTERVAL_MS = 100;

/**
 * Reports each subject that has changed, at most ten times a second. No timer runs while nothing
 * changes.
 */
export class Throttle<T> {
  private readonly stale = new Set<T>();
  private cancelTimer: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly report: (subject: T) => void,
  ) {}

  changed(subject: T, now: boolean): void {
    if (now) {
      this.stale.delete(subject);
      return this.report(subject);
    }
    this.stale.add(subject);
    this.cancelTimer ??= this.clock.after(INTERVAL_MS, () => this.flush());
  }

  flush(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    for (const subject of this.stale) this.changed(subject, true);
  }
}
