import { Condition } from '../async/waiting.js';
import { Failure } from '../events/failure.js';
import type { Feed } from './feed.js';
import { ItemBatch } from './item-batch.js';
import { Item, type Meta } from './item.js';
import { type CaptureLimits, MAX_RING_BYTES } from './live-selector.js';

export const DELIVERY_QUEUE = 8;

interface Captured {
  readonly seq: number;
  readonly content: Buffer;
  /** Since the capture began. */
  readonly ptsUs: number;
}

/** A feed that captures on its own schedule, whether it is read or not, into a bounded ring. */
export abstract class CaptureQueue implements Feed {
  readonly isSequence = true;
  readonly unbounded = true;
  abstract readonly meta: Meta;
  protected captured = 0;
  protected isOpen = true;
  /** The delivery queue, which never drops, and then the ring. */
  private queue: Captured[] = [];
  private bytes = 0;
  private last: Pick<Captured, 'seq' | 'ptsUs'> | undefined;
  private failure: Failure | undefined;
  private readonly openedUs = Date.now() * 1000;
  private readonly changed = new Condition();

  constructor(
    private readonly limits: CaptureLimits,
    private readonly onOverrun?: () => void,
  ) {}

  async read(): Promise<ItemBatch | undefined> {
    while (this.queue.length === 0 && this.isOpen) await this.changed.wait();
    this.bytes = 0;
    if (this.queue.length > 0)
      return ItemBatch.of(this.queue.splice(0).map((each) => this.deliver(each)));
    if (this.failure) throw this.failure;
    return undefined;
  }

  stop(): void {
    this.end();
  }

  close(): void {
    this.queue = [];
    this.end();
  }

  /** Ends it so that its reader cannot take it for complete. */
  abort(reason: Failure): void {
    this.failure ??= reason;
    this.close();
  }

  /** Lets go of the source. It may be called more than once. */
  protected abstract release(): void;

  /** What has been captured is still delivered, and then the failure is thrown, if there is one. */
  protected end(failure?: Failure): void {
    if (this.isOpen) this.failure ??= failure;
    this.isOpen = false;
    this.release();
    this.changed.notify();
  }

  protected capture(content: Buffer, ptsUs: number): void {
    const { ring, maxItems = Infinity, onOverrun } = this.limits;
    if (!this.isOpen || this.captured >= maxItems) return this.end();
    const seq = this.captured++;
    const isHeavy = this.queue.length > DELIVERY_QUEUE && this.bytes > MAX_RING_BYTES;
    if (isHeavy || this.queue.length >= DELIVERY_QUEUE + ring) {
      this.onOverrun?.();
      if (onOverrun === 'fail') return this.end(overrun(ring, seq));
      this.bytes -= this.queue.splice(DELIVERY_QUEUE, 1)[0]!.content.length;
    }
    this.queue.push({ seq, content, ptsUs });
    this.bytes += content.length;
    if (this.captured >= maxItems) this.end();
    else this.changed.notify();
  }

  private deliver({ seq, content, ptsUs }: Captured): Item {
    const { last } = this;
    this.last = { seq, ptsUs };
    const dropped = seq - (last?.seq ?? -1) - 1;
    return new Item(content, seq, undefined, {
      seq,
      pts_us: ptsUs,
      capture_ts_us: this.openedUs + ptsUs,
      ...(dropped > 0 && { gap: { dropped, duration_us: ptsUs - (last?.ptsUs ?? ptsUs) } }),
    });
  }
}

function overrun(ring: number, seq: number): Failure {
  return new Failure({
    kind: 'FeedFailed',
    code: 'FEED_OVERRUN',
    class: 'resource',
    message: `FEED_OVERRUN: the feed's ring of ${ring} was full at item ${seq}`,
    hint: 'raise params.ring, or set on_overrun to "drop-oldest"',
  });
}
