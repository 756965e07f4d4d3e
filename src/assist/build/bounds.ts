import { Failure, usage } from '../../events/failure.js';
import type { Tokens } from '../models/model.js';

/** The most that one reply may have. */
const REPLY_TOKENS = 16_000;
/** A longer delay would make a timer fire at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export interface Limits {
  /** Replies of the model, for the description and again for each change. The default is 30. */
  readonly maxRounds?: number | undefined;
  /** Tokens in and out, for the whole build. The default is 1,000,000. */
  readonly maxTokens?: number | undefined;
  /** Seconds for the whole build, less the waits for the user. The default is 1,800. */
  readonly timeout?: number | undefined;
}

/** What a build may still spend. No tool can reach it. */
export class Bounds {
  readonly maxRounds: number;
  /** Aborts when the time is up, or when the caller's signal does. */
  readonly signal: AbortSignal;
  tokens: Tokens = { input: 0, output: 0 };
  private readonly maxTokens: number;
  private readonly timeout: number;
  private readonly timeUp = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private deadline = 0;

  constructor(limits: Limits, signal?: AbortSignal) {
    const { maxRounds = 30, maxTokens = 1_000_000, timeout = 1800 } = limits;
    for (const [name, limit] of Object.entries({ maxRounds, maxTokens, timeout }))
      if (!(limit > 0)) throw usage(`${name} must be a number above 0`);
    [this.maxRounds, this.maxTokens, this.timeout] = [maxRounds, maxTokens, timeout];
    this.signal = AbortSignal.any([this.timeUp.signal, ...(signal ? [signal] : [])]);
    this.startClock(timeout * 1000);
  }

  /** How many tokens the reply of this round, counted from 1, may have. It throws if none. */
  allowance(round: number): number {
    this.signal.throwIfAborted();
    if (round > this.maxRounds) throw exceeded(`${this.maxRounds} rounds`, '--max-rounds');
    const left = this.maxTokens - this.tokens.input - this.tokens.output;
    if (left <= 0) throw exceeded(`${this.maxTokens} tokens`, '--max-tokens');
    return Math.min(Math.ceil(left), REPLY_TOKENS);
  }

  spend({ input, output }: Tokens): void {
    this.tokens = { input: this.tokens.input + input, output: this.tokens.output + output };
  }

  /** Stops the clock while the user thinks. */
  async untimed<T>(ask: () => Promise<T> | T): Promise<T> {
    const left = this.deadline - performance.now();
    this.close();
    try {
      return await ask();
    } finally {
      this.startClock(left);
    }
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private startClock(ms: number): void {
    this.deadline = performance.now() + ms;
    const expire = (): void => this.timeUp.abort(exceeded(`${this.timeout} seconds`, '--timeout'));
    this.timer = setTimeout(expire, Math.max(0, Math.min(ms, MAX_DELAY_MS))).unref();
  }
}

function exceeded(limit: string, flag: string): Failure {
  return new Failure({
    kind: 'LimitExceeded',
    class: 'resource',
    message: `the model had not finished within ${limit}`,
    hint: `raise ${flag}, or ask for less at once`,
  });
}
