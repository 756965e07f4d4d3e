import type { Clock } from '../async/clock.js';
import type { ItemStream } from '../values/item-stream.js';

/** Adds up the time for which a function is at work: it has begun, and nothing holds it up. */
export class Stopwatch {
  /** Until the function begins, that is the one hold. */
  private holds = 1;
  private since = 0;
  private total = 0;

  constructor(private readonly clock: Clock) {}

  start(): void {
    if (--this.holds === 0) this.since = this.clock.now();
  }

  stop(): void {
    if (this.holds++ === 0) this.total += this.clock.now() - this.since;
  }

  /** It stands until the promise settles. */
  async without<T>(wait: Promise<T> | T): Promise<T> {
    this.stop();
    try {
      return await wait;
    } finally {
      this.start();
    }
  }

  /** The same input, for which waiting is no work. */
  reading(input: ItemStream, onRead?: () => void): ItemStream {
    return {
      isSequence: input.isSequence,
      get unbounded() {
        return input.unbounded;
      },
      get meta() {
        return input.meta;
      },
      read: () => {
        onRead?.();
        return this.without(input.read());
      },
      close: () => input.close(),
    };
  }

  /** The milliseconds since it was last asked. */
  take(): number {
    this.stop();
    const { total } = this;
    this.total = 0;
    this.start();
    return total;
  }
}
