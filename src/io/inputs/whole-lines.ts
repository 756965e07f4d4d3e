import { signalsDelivered } from '../../async/waiting.js';
import type { Feed } from '../../values/feed.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import { utf16Of } from '../../values/text-start.js';

const LF = 10;
const SMALLEST_BLOCK = 4096;
/** JSON values may follow one another with no line end, and half of one cannot pass for a whole. */
const JSON_START = /^\s*(\{\s*("|$)|\[\s*([[{"]|$))/;
const MAX_PARTIAL_LINE_BYTES = 1 << 24;

/**
 * A feed of text that a stop cannot cut inside a line: most programs write to a pipe in blocks, and
 * half a line would pass for a whole one. `holds` says when the start of a line waits for its
 * end. With `blocks`, a short write, such as a prompt, goes on as it comes.
 */
export class WholeLines implements Feed {
  readonly isSequence = false;
  readonly unbounded = true;
  private held: Buffer[] = [];
  private heldBytes = 0;
  private hasLines: boolean | undefined;
  /** In UTF-16LE a NUL follows each line feed. */
  private lineEndBytes: number | undefined;
  private isStopped = false;

  constructor(
    private readonly feed: Feed,
    private readonly holds: 'always' | 'unless JSON' | 'blocks',
    private readonly onLeftOut: (start: Buffer) => void,
  ) {}

  async read(): Promise<ItemBatch | undefined> {
    for (let pieces; (pieces = await this.feed.read());) {
      const ready = pieces.items.flatMap((piece) => this.take(piece.bytes()));
      if (ready.length > 0)
        return ItemBatch.of([new Item(ready[1] ? Buffer.concat(ready) : ready[0]!)]);
    }
    if (this.heldBytes === 0) return undefined;
    const last = Buffer.concat(this.release());
    await signalsDelivered();
    if (!this.isStopped) return ItemBatch.of([new Item(last)]);
    this.onLeftOut(last);
  }

  stop(): void {
    this.isStopped = true;
    this.feed.stop();
  }

  close(): void {
    this.release();
    this.feed.close();
  }

  private take(bytes: Buffer): Buffer[] {
    this.lineEndBytes ??= utf16Of(bytes) === 'utf-16le' ? 2 : 1;
    const { holds } = this;
    this.hasLines ??=
      holds === 'always' ||
      (holds !== 'blocks' && !JSON_START.test(bytes.toString('latin1', 0, 16)));
    const last = bytes.lastIndexOf(LF);
    const end = last < 0 ? 0 : Math.min(last + this.lineEndBytes, bytes.length);
    if (end > 0 || this.heldBytes > MAX_PARTIAL_LINE_BYTES) this.hasLines = end > 0;
    const isBlock = this.holds !== 'blocks' || bytes.length >= SMALLEST_BLOCK || this.heldBytes > 0;
    if (!this.hasLines || !isBlock) return [...this.release(), bytes];
    const ready = end > 0 ? [...this.release(), bytes.subarray(0, end)] : [];
    if (end < bytes.length) this.held.push(bytes.subarray(end));
    this.heldBytes += bytes.length - end;
    return ready;
  }

  private release(): Buffer[] {
    this.heldBytes = 0;
    return this.held.splice(0);
  }
}
