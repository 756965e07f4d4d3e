import type { Clock } from '../async/clock.js';
import type { ItemStream } from '../values/item-stream.js';

/** Adds up the time that a function works, leaving out its waits for input and output. */
export class Stopwatch {
  /** How many things pause the stopwatch. It starts with one, until the function begins. */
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

  /** Pauses the stopwatch until the promise settles. */
  async without<T>(wait: Promise<T> | T): Promise<T> {
    this.stop();
    try {
      return await wait;
    } finally {
      this.start();
    }
  }

  /** Wraps an input so that waiting for it is not counted. */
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

  /** The milliseconds counted since the last `take`. */
  take(): number {
    this.stop();
    const { total } = this;
    this.total = 0;
    this.start();
    return total;
  }
}
