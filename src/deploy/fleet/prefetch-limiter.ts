import { systemClock } from '../../async/clock.js';
import type { Scope } from '../../async/scope.js';
import type { Condition } from '../../async/waiting.js';

/** For jobs shorter than this, a round trip to the broker is worth hiding by prefetching. */
const SHORT_JOB_MS = 100;

/**
 * Decides when a worker may pull a job for one cap. While jobs are short it prefetches one, and
 * gives that back if the running job turns out to be slow.
 */
export class PrefetchLimiter {
  private jobsAreShort = false;
  private hasPrefetched = false;

  constructor(
    private readonly isFree: () => boolean,
    /** Shared by all caps, since they may share pools. */
    private readonly changed: Condition,
  ) {}

  async untilPullAllowed(scope: Scope): Promise<void> {
    while (this.hasPrefetched || !(this.jobsAreShort || this.isFree())) {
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
      this.jobsAreShort = systemClock.now() - start < SHORT_JOB_MS;
      this.changed.notify();
    }
  }

  private async freed(scope: Scope): Promise<boolean> {
    let isLate = false;
    const cancelTimer = systemClock.after(2 * SHORT_JOB_MS, () => {
      [isLate, this.jobsAreShort] = [true, false];
      this.changed.notify();
    });
    this.hasPrefetched = true;
    try {
      while (!isLate && !this.isFree()) await scope.race(this.changed.wait());
      return this.isFree();
    } finally {
      cancelTimer();
      this.hasPrefetched = false;
      // Deferred, so that the job takes its slot first.
      systemClock.soon(() => this.changed.notify());
    }
  }
}
