import { systemClock } from '../../async/clock.js';
import type { Scope } from '../../async/scope.js';
import type { Condition } from '../../async/waiting.js';

/** For jobs shorter than this, a round trip to the broker is worth hiding by prefetching. */
const BRIEF_MS = 100;

/**
 * Decides when a worker may pull a job for one cap. While jobs are short it prefetches one, and
 * gives that back if the running job turns out to be slow.
 */
export class Room {
  private isBrisk = false;
  private hasOneAtHand = false;

  constructor(
    private readonly isFree: () => boolean,
    /** Shared by all caps, since they may share pools. */
    private readonly changed: Condition,
  ) {}

  async wanting(scope: Scope): Promise<void> {
    while (this.hasOneAtHand || !(this.isBrisk || this.isFree())) {
      await scope.race(this.changed.wait());
    }
  }

  /** Runs `work`, which must take its slot synchronously. Undefined if no slot is free soon. */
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
      // Deferred, so that the job takes its slot first.
      systemClock.soon(() => this.changed.notify());
    }
  }
}
