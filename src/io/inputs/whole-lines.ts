import { setImmediate } from 'node:timers/promises';

import type { Feed } from '../../stream/feed.js';
import { Item } from '../../stream/item.js';

const LF = 10;
const SMALLEST_BLOCK = 4096;
const LONGEST_HELD = 1 << 20;

/**
 * A feed of text that a stop cannot cut inside a line: most programs write to a pipe in blocks, and
 * half a line would pass for a whole one. A short write, such as a prompt, goes on as it comes, and
 * so does text that has had no line end.
 */
export class WholeLines implements Feed {
  readonly isSequence = false;
  readonly unbounded = true;
  private held: Buffer[] = [];
  private heldBytes = 0;
  private hasLines = false;
  private isStopped = false;

  constructor(
    private readonly feed: Feed,
    /** Its reader takes lines, and so has no use for a short write either. */
    private readonly holdsAll: boolean,
    private readonly onLeftOut: (start: Buffer) => void,
  ) {}

  async read(): Promise<Item[] | undefined> {
    for (let pieces; (pieces = await this.feed.read());) {
      const ready = pieces.flatMap((piece) => this.take(piece.bytes()));
      if (ready.length > 0) return ready.map((bytes) => new Item(bytes));
    }
    if (this.heldBytes === 0) return undefined;
    const last = Buffer.concat(this.release());
    // A Ctrl-C that has ended the writer is heard within these two turns.
    await setImmediate().then(() => setImmediate());
    if (!this.isStopped) return [new Item(last)];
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
    const end = bytes.lastIndexOf(LF) + 1;
    // In UTF-16 a NUL goes with each line feed.
    if (end > 0) this.hasLines = !bytes.includes(0);
    if (this.heldBytes > LONGEST_HELD) this.hasLines = end > 0;
    const isBlock = this.holdsAll || bytes.length >= SMALLEST_BLOCK || this.heldBytes > 0;
    if (!this.hasLines || !isBlock) return [...this.release(), bytes];
    const ready = end > 0 ? [...this.release(), bytes.subarray(0, end)] : [];
    if (end < bytes.length) this.held.push(bytes.subarray(end));
    this.heldBytes += bytes.length - end;
    return ready.length > 1 ? [Buffer.concat(ready)] : ready;
  }

  private release(): Buffer[] {
    this.heldBytes = 0;
    return this.held.splice(0);
  }
}
