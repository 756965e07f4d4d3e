import { systemClock } from '../../async/clock.js';
import type { Scope } from '../../async/scope.js';
import type { Condition } from '../../async/waiting.js';

/** Beside a job as short as this, the way to the broker and back is worth hiding. */
const BRIEF_MS = 100;

/**
 * When a worker may pull a job of one lane: if it has room for it, or is about to. While its jobs
 * are brief it keeps one at hand, and gives that back if the one before turns out to be slow.
 */
export class Room {
  private isBrisk = false;
  private hasOneAtHand = false;

  constructor(
    private readonly isFree: () => boolean,
    /** All lanes share it, since they may share pools. */
    private readonly changed: Condition,
  ) {}

  async wanting(scope: Scope): Promise<void> {
    while (this.hasOneAtHand || !(this.isBrisk || this.isFree())) {
      await scope.race(this.changed.wait());
    }
  }

  /** Calls `work`, which must take up its room at once; or answers nothing, if none comes soon. */
  async enter<T>(scope: Scope, work: () => Promise<T>): Promise<T | undefined> {
    if (!this.isFree() && !(await this.freed(scope))) return undefined;
    const start = systemClock.now();
    try {
      return await work();
    } finally {
      this.isBrisk = systemClock.now() - start < BRIEF_MS;
      this.changed.notify();
    }
  }

  private async freed(scope: Scope): Promise<boolean> {
    let isLate = false;
    const cancelTimer = systemClock.after(2 * BRIEF_MS, () => {
      [isLate, this.isBrisk] = [true, false];
      this.changed.notify();
    });
    this.hasOneAtHand = true;
    try {
      while (!isLate && !this.isFree()) await scope.race(this.changed.wait());
      return this.isFree();
    } finally {
      cancelTimer();
      this.hasOneAtHand = false;
      // The job takes up its room first.
      systemClock.soon(() => this.changed.notify());
    }
  }
}
