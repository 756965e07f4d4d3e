import { Failure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import type { Feed } from './feed.js';
import { ItemBatch } from './item-batch.js';
import { Item, type Meta } from './item.js';
import type { Selector } from './live-selector.js';
import { ignore, Condition } from '../async/waiting.js';

const DELIVERY_QUEUE = 8;

/** `media:live;synthetic`: a device that captures on its own schedule, whether read or not. */
export class SyntheticFeed implements Feed {
  readonly isSequence = true;
  readonly unbounded = true;
  readonly meta: Meta;
  private captured = 0;
  private lastDelivered: number | undefined;
  /** Capture indices: the delivery queue, which never drops, and then the ring. */
  private queue: number[] = [];
  private open = true;
  private failure: Failure | undefined;
  private callOffCapture: () => void;
  private readonly callOffDeadline: () => void;
  private readonly openedUs = Date.now() * 1000;
  private readonly changed = new Condition();

  constructor(
    private readonly selector: Selector,
    private readonly clock: Clock,
    private readonly onOverrun: () => void = ignore,
  ) {
    this.meta = { feed: 'synthetic', interval_ms: selector.intervalMs };
    this.callOffCapture = clock.after(0, () => this.capture());
    const { durationMs } = selector;
    this.callOffDeadline =
      durationMs === undefined ? ignore : clock.after(durationMs, () => this.stop());
  }

  async read(): Promise<ItemBatch | undefined> {
    while (this.queue.length === 0 && this.open) await this.changed.wait();
    if (this.queue.length > 0)
      return ItemBatch.of(this.queue.splice(0).map((seq) => this.deliver(seq)));
    if (this.failure) throw this.failure;
    return undefined;
  }

  stop(): void {
    this.open = false;
    this.callOffCapture();
    this.callOffDeadline();
    this.changed.notify();
  }

  close(): void {
    this.queue = [];
    this.stop();
  }

  /** Ends it so that its reader cannot take it for complete. */
  abort(reason: Failure): void {
    this.failure ??= reason;
    this.close();
  }

  private capture(): void {
    const { items, maxItems, intervalMs } = this.selector;
    const last = Math.min(items, maxItems ?? Infinity);
    // With no pause, captures come in bursts that a reader which keeps up can still take whole.
    for (let burst = intervalMs > 0 ? 1 : DELIVERY_QUEUE; burst > 0 && this.open; burst--) {
      if (this.captured < last) this.enqueue(this.captured++);
    }
    this.changed.notify();
    if (this.captured >= last) this.stop();
    if (this.open) this.callOffCapture = this.clock.after(intervalMs, () => this.capture());
  }

  private enqueue(seq: number): void {
    if (this.queue.length >= DELIVERY_QUEUE + this.selector.ring) {
      this.onOverrun();
      if (this.selector.onOverrun === 'fail') {
        this.failure = new Failure({
          kind: 'FeedFailed',
          code: 'FEED_OVERRUN',
          class: 'resource',
          message: `FEED_OVERRUN: the feed's ring of ${this.selector.ring} was full at item ${seq}`,
          hint: 'raise params.ring, or set on_overrun to "drop-oldest"',
        });
        return this.stop();
      }
      this.queue.splice(DELIVERY_QUEUE, 1);
    }
    this.queue.push(seq);
  }

  private deliver(seq: number): Item {
    const stepUs = this.selector.intervalMs * 1000;
    const previous = this.lastDelivered;
    this.lastDelivered = seq;
    const dropped = seq - (previous ?? -1) - 1;
    const durationUs = previous === undefined ? 0 : (seq - previous) * stepUs;
    return new Item(Buffer.alloc(this.selector.itemBytes, seq % 256), seq, undefined, {
      seq,
      pts_us: seq * stepUs,
      capture_ts_us: this.openedUs + seq * stepUs,
      ...(dropped > 0 && { gap: { dropped, duration_us: durationUs } }),
    });
  }
}
