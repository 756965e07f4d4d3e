import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import type { Meta } from '../values/item.js';
import { Condition } from '../async/waiting.js';
import { requireStorable } from '../wire/chunks.js';
import type { OutgoingRequest } from '../wire/outgoing.js';
import type { InStream } from '../wire/streams.js';

/** One output of a request. It ends only with the request, since only then is it complete. */
export class ResponseStream implements ItemStream {
  wanted = true;
  /** The output goes to a node, not straight on to the next step. */
  isStored = false;
  /** Notified when its stream starts, and when the request ends. */
  readonly changed = new Condition();
  private stream: InStream | undefined;

  constructor(
    readonly isSequence: boolean,
    private readonly request: OutgoingRequest,
    private readonly onClose: () => void,
  ) {}

  get unbounded(): boolean {
    return this.stream?.unbounded ?? false;
  }

  get meta(): Meta | undefined {
    return this.stream?.meta;
  }

  attach(stream: InStream): void {
    this.stream = stream;
    if (this.wanted) this.changed.notify();
    else stream.close();
  }

  async read(): Promise<ItemBatch | undefined> {
    const { request, changed } = this;
    while (!this.stream && !request.closed && this.wanted) await changed.wait();
    const items = await this.stream?.read();
    if (items !== undefined) return this.isStored ? requireStorable(items) : items;
    while (!request.closed && this.wanted) await changed.wait();
    if (this.wanted) await request.ended;
    return undefined;
  }

  close(): void {
    if (!this.wanted) return;
    this.wanted = false;
    this.stream?.close();
    this.changed.notify();
    this.onClose();
  }
}
