import type { Clock } from '../async/clock.js';
import { ignore } from '../async/waiting.js';
import { CaptureQueue, DELIVERY_QUEUE } from './capture-queue.js';
import type { Meta } from './item.js';
import type { Selector } from './live-selector.js';

/** `media:live;synthetic`: a device for tests. */
export class SyntheticFeed extends CaptureQueue {
  readonly meta: Meta;
  private cancelCapture: () => void;
  private readonly cancelDeadline: () => void;

  constructor(
    private readonly selector: Selector,
    private readonly clock: Clock,
    onOverrun?: () => void,
  ) {
    super(selector, onOverrun);
    this.meta = { feed: 'synthetic', interval_ms: selector.intervalMs };
    this.cancelCapture = clock.after(0, () => this.tick());
    const { durationMs } = selector;
    this.cancelDeadline =
      durationMs === undefined ? ignore : clock.after(durationMs, () => this.stop());
  }

  protected release(): void {
    this.cancelCapture();
    this.cancelDeadline();
  }

  private tick(): void {
    const { items, itemBytes, intervalMs } = this.selector;
    // With no pause, captures come in bursts that a reader which keeps up can still take whole.
    for (let burst = intervalMs > 0 ? 1 : DELIVERY_QUEUE; burst > 0 && this.isOpen; burst--) {
      const seq = this.captured;
      if (seq < items) this.capture(Buffer.alloc(itemBytes, seq % 256), seq * intervalMs * 1000);
    }
    if (this.captured >= items) this.stop();
    if (this.isOpen) this.cancelCapture = this.clock.after(intervalMs, () => this.tick());
  }
}
