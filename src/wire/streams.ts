import { Condition, ignore, type Pending } from '../async/waiting.js';
import type { Failure } from '../events/failure.js';
import { ItemBatch } from '../values/item-batch.js';
import type { ItemStream } from '../values/item-stream.js';
import type { Meta } from '../values/item.js';
import { SpoolFolder } from '../values/spool-folder.js';
import { Assembler } from './assembler.js';
import { byteString } from './cbor.js';
import { checksum } from './checksum.js';
import { carriedBytes, type Chunks, chunksOf, unpack } from './chunks.js';
import { pieceNamedBy } from './file-ranges.js';
import {
  type Chunk,
  type Frame,
  type FrameId,
  FrameType,
  protocolError,
  required,
} from './frame.js';
import { Link } from './link.js';
import { withMarks } from './marked-items.js';
import { withNames } from './named-items.js';
import { isExtended } from './protocol-options.js';

export interface StreamHeader {
  readonly label: string;
  readonly isSequence: boolean;
  readonly unbounded: boolean;
  /** The URN of an output that is not the main one. */
  readonly output?: string | undefined;
  readonly meta?: Meta | undefined;
}

/** What a stream needs of the request that it belongs to. */
export interface StreamOwner {
  readonly id: FrameId;
  readonly link: Link;
  readonly folder: SpoolFolder;
  readonly closed: boolean;
  /** Which streams this end grants credit for. */
  readonly credits: 'request' | 'response';
  send(frame: Frame): void;
  grant(streamId: string, credit: number): void;
  wait(what: 'credit' | 'link'): Promise<void>;
}

const NOW = Promise.resolve();

/** A stream sent from here. Every chunk costs one credit. */
export class OutStream {
  bytes = 0;
  private chunks = 0;
  private window: number;

  constructor(
    private readonly exchange: StreamOwner,
    readonly streamId: string,
    private readonly header: StreamHeader,
  ) {
    this.window = exchange.link.protocol.initialCredit;
    const { label, isSequence, unbounded, output, meta } = header;
    exchange.send({
      type: FrameType.STREAM_START,
      id: exchange.id,
      streamId,
      mediaUrn: label,
      isSequence,
      unbounded: unbounded || undefined,
      output,
      meta,
    });
  }

  get lacksCredit(): boolean {
    return this.window === 0;
  }

  /** Resolves once all is sent, or the request has ended. Only one write may be pending. */
  write(items: ItemBatch): Pending {
    const { link, closed } = this.exchange;
    // Cutting a large batch into chunks copies it, so that waits until the backlog is smaller.
    const room = closed ? undefined : link.roomToSend();
    if (room && items.weight > link.protocol.maxChunk) return this.writeAfter(room, items);
    const chunks = chunksOf(items, this.header.isSequence, link.protocol);
    const blocked = this.sendWhileFree(chunks.next().value, chunks);
    return blocked && this.sendWhenFree(blocked, chunks, items.weight);
  }

  end(): void {
    // Upstream's `collect_value` fails on an argument with no chunk.
    if (this.chunks === 0 && !this.header.isSequence && this.exchange.credits === 'response') {
      this.send({ payload: byteString('') });
    }
    const chunkCount = this.header.unbounded ? undefined : this.chunks;
    const { exchange, streamId } = this;
    exchange.send({ type: FrameType.STREAM_END, id: exchange.id, streamId, chunkCount });
  }

  grant(credit: number): void {
    this.window += credit;
  }

  private async writeAfter(room: Promise<void>, items: ItemBatch): Promise<void> {
    await room;
    await this.write(items);
  }

  /** Returns the first chunk that has to wait. */
  private sendWhileFree(first: Chunk | undefined, rest: Chunks): Chunk | undefined {
    const { exchange } = this;
    for (let chunk = first; chunk !== undefined && !exchange.closed; chunk = rest.next().value) {
      if (this.window === 0 || exchange.link.congested) return chunk;
      this.send(chunk);
    }
  }

  private async sendWhenFree(first: Chunk, rest: Chunks, weight: number): Promise<void> {
    const { exchange } = this;
    let backlog = 0;
    const setBacklog = (bytes: number): void => {
      exchange.link.addBacklog(bytes - backlog);
      backlog = bytes;
    };
    try {
      for (let chunk: Chunk | undefined = first; chunk; chunk = this.sendWhileFree(chunk, rest)) {
        // A wait for credit is no backlog: the credit may depend on calls that a backlog blocks.
        setBacklog(this.window === 0 ? 0 : weight);
        await exchange.wait(this.window === 0 ? 'credit' : 'link');
      }
    } finally {
      setBacklog(0);
    }
  }

  private send({ payload, meta, packed, continues, size }: Chunk): void {
    this.window--;
    this.bytes += size ?? carriedBytes(payload, packed, continues);
    this.exchange.send({
      type: FrameType.CHUNK,
      id: this.exchange.id,
      streamId: this.streamId,
      chunkIndex: this.chunks++,
      checksum: this.exchange.link.protocol.extensions.has('packing') ? 0n : checksum(payload),
      payload,
      meta,
      packed,
    });
  }
}

/** A stream that arrives here. Its sender earns credit as it is read, or once it is unwanted. */
export class InStream implements ItemStream, StreamHeader {
  readonly label: string;
  readonly output: string | undefined;
  readonly unbounded: boolean;
  readonly meta: Meta | undefined;
  /** What its STREAM_START says, if anything; the receiver may know better. */
  readonly statedSequence: boolean | undefined;
  isSequence: boolean;
  ended = false;
  items = 0;
  bytes = 0;
  private chunks = 0;
  private uncredited = 0;
  private wanted = true;
  private failure: Failure | undefined;
  private diversion: ((items: ItemBatch) => void) | undefined;
  private readonly assembler: Assembler;
  /** The items of each chunk that is unread, and so has not been credited yet. */
  private readonly unread: ItemBatch[] = [];
  private readonly changed = new Condition();

  constructor(
    private readonly exchange: StreamOwner,
    readonly streamId: string,
    start: Frame,
  ) {
    this.label = required(start.mediaUrn, start, 'media_urn');
    this.output = start.output;
    this.unbounded = start.unbounded ?? false;
    this.meta = start.meta;
    this.statedSequence = start.isSequence;
    this.isSequence = start.isSequence ?? false;
    this.assembler = new Assembler(exchange.folder);
  }

  get senderLacksCredit(): boolean {
    return !this.ended && this.uncredited >= this.exchange.link.protocol.initialCredit;
  }

  get hasUnread(): boolean {
    return this.unread.length > 0;
  }

  async read(): Promise<ItemBatch | undefined> {
    while (this.unread.length === 0) {
      if (this.failure) throw this.failure;
      if (this.ended || !this.wanted) return undefined;
      await this.changed.wait();
    }
    const items = ItemBatch.concat(this.unread.splice(0, ItemBatch.joinable(this.unread)));
    this.grantCredit();
    return items;
  }

  /** Hands over each batch as its frame comes, in place of `read`. A throw ends the request. */
  divert(use: (items: ItemBatch) => void): void {
    this.diversion = use;
  }

  close(): void {
    this.wanted = false;
    for (const items of this.unread.splice(0)) items.release();
    this.grantCredit();
    this.changed.notify();
  }

  add(frame: Frame): void {
    const items = this.itemsIn(frame);
    if (this.diversion !== undefined) {
      this.diversion(items);
      // Deferred, since the frames that came with this one often end the stream, and need no grant.
      if (this.uncredited === 1) NOW.then(this.grantCredit.bind(this), ignore);
      return;
    }
    if (this.wanted && items.length > 0) this.unread.push(items);
    else items.release();
    // A fragment gives nothing to read, so it is credited now, or a large item would never come.
    if (this.unread.length === 0) this.grantCredit();
    else this.changed.notify();
  }

  finish({ chunkCount }: Frame): void {
    if (this.assembler.inside) throw protocolError('a sequence ended inside an item');
    if (chunkCount !== undefined && chunkCount !== this.chunks) {
      throw protocolError(`a stream counts ${chunkCount} chunks, but ${this.chunks} arrived`);
    }
    this.ended = true;
    this.changed.notify();
  }

  /** A stream that is cut short must never look complete. */
  fail(failure: Failure): void {
    this.failure ??= failure;
    this.assembler.discard();
    this.changed.notify();
  }

  private itemsIn(frame: Frame): ItemBatch {
    const payload = this.verified(frame);
    const named = pieceNamedBy(frame, this.exchange.link.protocol.readsFiles, this.items);
    this.bytes += named?.roughSize ?? carriedBytes(payload, frame.packed, this.assembler.inside);
    if (named !== undefined) {
      this.items++;
      return ItemBatch.of([named]);
    }
    if (frame.packed !== undefined && this.exchange.link.protocol.extensions.has('packing')) {
      const bare = unpack(payload, frame.packed, this.items);
      const items = withMarks(withNames(bare, frame.meta), frame.meta);
      this.items += items.length;
      return items;
    }
    if (payload.length === 0) return ItemBatch.EMPTY;
    const item = this.assembler.add(payload, frame.meta, this.items);
    if (item === undefined) {
      if (this.isSequence) return ItemBatch.EMPTY;
      throw protocolError('a chunk is not one whole CBOR value');
    }
    this.items++;
    return ItemBatch.of([item]);
  }

  private verified(frame: Frame): Buffer {
    const payload = required(frame.payload, frame, 'payload');
    const { initialCredit, extensions } = this.exchange.link.protocol;
    if (++this.uncredited > initialCredit) {
      throw protocolError(`CREDIT_VIOLATION: chunk ${this.chunks} was sent without credit`);
    }
    if (!extensions.has('packing') && frame.checksum !== checksum(payload)) {
      throw protocolError(`chunk ${this.chunks} does not match its checksum`);
    }
    this.chunks++;
    return payload;
  }

  /** Grants for a response are batched. Those for a request are not, as they show its cap is alive. */
  private get minGrant(): number {
    const { link, credits } = this.exchange;
    const maySave = credits === 'response' && isExtended(link.protocol) && !this.diversion;
    return maySave ? Math.ceil(link.protocol.initialCredit / 4) : 1;
  }

  private grantCredit(): void {
    const due = this.uncredited - this.unread.length;
    if (due < this.minGrant || this.ended) return;
    this.exchange.grant(this.streamId, due);
    this.uncredited -= due;
  }
}
