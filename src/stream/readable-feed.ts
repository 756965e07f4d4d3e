import type { Readable } from 'node:stream';

import { type Failure, toFailure } from '../events/failure.js';
import { Item } from './item.js';
import type { Feed } from './live-feed.js';
import { Wakeup } from './waiting.js';

/** A byte stream such as a piped stdin, as one value that arrives in pieces. */
export class ReadableFeed implements Feed {
  readonly isSequence = false;
  readonly unbounded = true;
  private open = true;
  private listening = false;
  /** What had been taken from the pipe when the tap was closed. */
  private last: Buffer | undefined;
  private failure: Failure | undefined;
  private readonly changed = new Wakeup();

  constructor(
    private readonly stream: Readable,
    private readonly name: string,
  ) {}

  async read(): Promise<Item[] | undefined> {
    while (this.open) {
      this.listen();
      const bytes = this.take();
      if (bytes !== undefined) return [new Item(bytes)];
      await this.changed.wait();
    }
    if (this.failure) throw this.failure;
    const last = this.last;
    this.last = undefined;
    return last && [new Item(last)];
  }

  stop(): void {
    if (!this.open) return;
    this.open = false;
    if (this.stream.readableLength > 0) this.last = this.take();
    this.stream.destroy();
    this.changed.notify();
  }

  close(): void {
    this.stop();
    this.last = undefined;
  }

  private take(): Buffer | undefined {
    return (this.stream.read() as Buffer | null) ?? undefined;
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
