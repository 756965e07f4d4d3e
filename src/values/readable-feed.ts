import type { Readable } from 'node:stream';

import { type Failure, toFailure } from '../events/failure.js';
import type { Feed } from './feed.js';
import { ItemBatch } from './item-batch.js';
import { Item } from './item.js';
import { Condition } from '../async/waiting.js';

const LF = 10;
/** What a pipe holds. A read of this size has emptied a full one, so its writer has more. */
export const PIPE_BYTES = 1 << 16;
/** Full reads are passed on together, up to the size of one chunk. */
const GATHERED_BYTES = 3 * PIPE_BYTES;
const GATHERING_MS = 2;

/** A byte stream such as a piped stdin, as one value that arrives in pieces. */
export class ReadableFeed implements Feed {
  readonly isSequence = false;
  readonly unbounded = true;
  private open = true;
  private listening = false;
  private midLine = false;
  private readonly chunks: Buffer[] = [];
  private size = 0;
  /** Set while the chunks wait for more. */
  private gathering: NodeJS.Timeout | undefined;
  /** What had been taken from the pipe when the feed was stopped. */
  private last: Buffer[] = [];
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
      const chunks = this.gathering ? [] : this.take();
      if (chunks.length === 0) await this.changed.wait();
      else {
        this.stream.resume();
        return batchOf(chunks);
      }
    }
    if (this.failure) throw this.failure;
    return this.last.length > 0 ? batchOf(this.last.splice(0)) : undefined;
  }

  stop(): void {
    if (!this.open) return;
    this.open = false;
    // Reading what a paused stream holds emits it.
    if (this.listening && this.stream.readableLength > 0) this.stream.pause().read();
    this.endGathering();
    this.last = this.take();
    if (this.midLine && this.stream.readable) this.finishLine();
    this.stream.destroy();
    this.changed.notify();
  }

  close(): void {
    this.stop();
    this.last = [];
  }

  /**
   * Completes the last line: a read may end inside one, and half a line would look like a whole
   * one.
   */
  private finishLine(): void {
    const more = this.readNow?.();
    if (more === undefined || more.length === 0) return;
    this.last.push(more.subarray(0, more.indexOf(LF) + 1 || more.length));
  }

  private take(): Buffer[] {
    const last = this.chunks.at(-1);
    if (last) this.midLine = last.at(-1) !== LF;
    this.size = 0;
    return this.chunks.splice(0);
  }

  private receive(chunk: Buffer): void {
    this.chunks.push(chunk);
    const isFull = (this.size += chunk.length) >= GATHERED_BYTES;
    if (isFull) this.stream.pause();
    if (isFull || chunk.length < PIPE_BYTES) this.endGathering();
    else this.gathering ??= setTimeout(() => this.endGathering(), GATHERING_MS);
  }

  private endGathering(): void {
    clearTimeout(this.gathering);
    this.gathering = undefined;
    this.changed.notify();
  }

  /** Nothing is taken from the stream before somebody asks. */
  private listen(): void {
    if (this.listening) return;
    this.listening = true;
    this.stream.on('data', (chunk: Buffer) => this.receive(chunk));
    this.stream.resume();
    this.stream.on('end', () => this.stop());
    this.stream.on('error', (thrown) => {
      this.failure = toFailure(thrown, `cannot read ${this.name}`);
      this.stop();
    });
  }
}

function batchOf(chunks: readonly Buffer[]): ItemBatch {
  return ItemBatch.of(chunks.map((chunk) => new Item(chunk)));
}
