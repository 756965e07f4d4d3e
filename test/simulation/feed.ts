import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';
import { Condition } from '../../src/async/waiting.js';

/** A feed that a test fills, as a writer fills a pipe: what has not been read is lost at a stop. */
export class TestFeed {
  readonly unbounded = true;
  /** What the run has read. */
  readonly taken = [];
  closed = false;
  private readonly waiting = [];
  private ended = false;
  private failure;
  private readonly changed = new Condition();

  constructor(
    readonly isSequence = true,
    private readonly maxAtOnce = 16,
  ) {}

  push(...values) {
    if (!this.ended) this.waiting.push(...values);
    this.changed.notify();
    return this;
  }

  end(failure?) {
    [this.ended, this.failure] = [true, failure];
    this.changed.notify();
    return this;
  }

  async read() {
    while (this.waiting.length === 0 && !this.ended) await this.changed.wait();
    const values = this.waiting.splice(0, this.maxAtOnce);
    if (values.length > 0)
      return ItemBatch.of(values.map((each) => new Item(each, this.taken.push(each) - 1)));
    if (this.failure) throw this.failure;
  }

  stop() {
    this.waiting.length = 0;
    this.end();
  }

  close() {
    this.closed = true;
    this.stop();
  }
}
