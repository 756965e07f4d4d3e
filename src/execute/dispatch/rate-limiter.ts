import { Admission, claimAll, Pool } from '../../async/admission.js';
import type { Clock } from '../../async/clock.js';
import type { Scope } from '../../async/scope.js';
import { Condition } from '../../async/waiting.js';

/** At a high rate, one request has the calls that are due within this time. */
const BATCH_MS = 2;

/** One request's right to be the next that starts. */
export interface RateTurn {
  /** The request is being sent. */
  use(): void;
  /** A call of it has started. Any beyond those that it had a turn for delay the next turn. */
  readonly started: () => void;
  /** The request is over, or was never sent. Safe to call more than once. */
  end(): void;
}

/**
 * Spaces the calls of a step with `rate=`. Sending requests evenly is not enough: they would pile up
 * before a process that is busy, and then start together. So each start is reported back. A late one
 * delays the next, and only as many requests are on their way as the round trip needs.
 */
export class RateLimiter {
  readonly maxCalls: number;
  /** How much lateness is made up for, since timers are coarse. */
  private readonly slackMs: number;
  /** It is a little longer than the rate says, so that even with the slack no second has too many. */
  readonly intervalMs: number;
  private readonly admission = new Admission();
  private readonly first = [new Pool('rate', 1)];
  private readonly changed = new Condition();
  private nextMs = -Infinity;
  private unstarted = 0;
  private starts = 0;
  /** The shortest time yet from a request to the report of its start. */
  private roundTripMs = 0;

  constructor(
    rate: number,
    private readonly clock: Clock,
  ) {
    this.slackMs = Math.min(Math.max(rate / 50, 1.5), 10);
    this.intervalMs = (1000 + this.slackMs) / rate;
    this.maxCalls = Math.ceil((rate * BATCH_MS) / 1000);
  }

  /** Resolves when a request may start, to one at a time. Retries go before first attempts. */
  async turn(calls: number, isRetry: boolean, scope: Scope): Promise<RateTurn> {
    await this.admission.enter(isRetry, claimAll(this.first), scope, isRetry);
    try {
      for (;;) {
        const waitMs = this.nextMs - this.clock.now();
        if (waitMs > 0) await scope.sleep(this.clock, Math.ceil(waitMs));
        else if (this.unstarted * this.intervalMs <= this.roundTripMs + this.slackMs) break;
        else await scope.race(this.changed.wait());
      }
    } catch (thrown) {
      this.admission.leave(this.first);
      throw thrown;
    }
    return this.turnFor(calls);
  }

  private turnFor(calls: number): RateTurn {
    const costMs = calls * this.intervalMs;
    let state: 'due' | 'sent' | 'over' = 'due';
    let [sentMs, made] = [0, 0];
    const end = (): void => {
      if (state === 'due') this.admission.leave(this.first);
      if (state === 'sent') this.unstarted -= calls;
      state = 'over';
      this.changed.notify();
    };
    return {
      end,
      use: () => {
        [state, sentMs] = ['sent', this.clock.now()];
        this.nextMs = Math.max(this.nextMs, sentMs - this.slackMs) + costMs;
        this.unstarted += calls;
        this.admission.leave(this.first);
      },
      started: () => {
        const now = this.clock.now();
        if (++made > calls) this.nextMs = Math.max(this.nextMs, now) + this.intervalMs;
        if (state !== 'sent') return;
        this.nextMs = Math.max(this.nextMs, now - this.roundTripMs - this.slackMs + costMs);
        // The first call is slow for reasons of its own.
        if (++this.starts === 2 || now - sentMs < this.roundTripMs) this.roundTripMs = now - sentMs;
        end();
      },
    };
  }
}
