import type { Readable } from 'node:stream';

import { type Failure, toFailure } from '../events/failure.js';
import type { Feed } from './feed.js';
import { ItemBatch } from './item-batch.js';
import { Item } from './item.js';
import { Condition } from '../async/waiting.js';

const LF = 10;

/** A byte stream such as a piped stdin, as one value that arrives in pieces. */
export class ReadableFeed implements Feed {
  readonly isSequence = false;
  readonly unbounded = true;
  private open = true;
  private listening = false;
  private midLine = false;
  /** What had been taken from the pipe when the feed was stopped. */
  private last: Buffer | undefined;
  private failure: Failure | undefined;
  private readonly changed = new Condition();

  constructor(
    private readonly stream: Readable,
    private readonly name: string,
    /** Takes what the pipe holds right now, without waiting. */
    private readonly readNow?: () => Buffer,
  ) {}

  async read(): Promise<ItemBatch | undefined> {
    while (this.open) {
      this.listen();
      const bytes = this.take();
      if (bytes !== undefined) return ItemBatch.of([new Item(bytes)]);
      await this.changed.wait();
    }
    if (this.failure) throw this.failure;
    const last = this.last;
    this.last = undefined;
    return last && ItemBatch.of([new Item(last)]);
  }

  stop(): void {
    if (!this.open) return;
    this.open = false;
    if (this.stream.readableLength > 0) this.last = this.take();
    if (this.midLine && this.stream.readable) this.finishLine();
    this.stream.destroy();
    this.changed.notify();
  }

  close(): void {
    this.stop();
    this.last = undefined;
  }

  /** Reads end anywhere, and half a line would pass for a whole one. */
  private finishLine(): void {
    const more = this.readNow?.();
    if (more === undefined || more.length === 0) return;
    const rest = more.subarray(0, more.indexOf(LF) + 1 || more.length);
    this.last = this.last ? Buffer.concat([this.last, rest]) : rest;
  }

  private take(): Buffer | undefined {
    const bytes = (this.stream.read() as Buffer | null) ?? undefined;
    if (bytes !== undefined) this.midLine = bytes.at(-1) !== LF;
    return bytes;
  }

  /** Nothing is taken from the stream before somebody asks. */
  private listen(): void {
    if (this.listening) return;
    this.listening = true;
    this.stream.on('readable', () => this.changed.notify());
    this.stream.on('end', () => this.stop());
    this.stream.on('error', (thrown) => {
      this.failure = toFailure(thrown, `cannot read ${this.name}`);
      this.stop();
    });
  }
}
