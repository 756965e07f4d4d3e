import type { Msg } from '@nats-io/transport-node';

import { Admission, claimAll, Pool } from '../../async/admission.js';
import { ContentBuilder } from '../../values/builders.js';
import { Stored } from '../../values/disk.js';
import { Item } from '../../values/item.js';
import { Scope, UNWANTED } from '../../async/scope.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { ignore } from '../../async/waiting.js';
import type { Broker, RetryOptions } from './broker.js';
import type { BrokerNames } from './names.js';
import type { MessageCipher } from './cipher.js';
import type { BlobHandle, BlobReference } from './protocol.js';

/** What the store needs of its `FleetRun`. */
interface RunAccess {
  readonly broker: Broker;
  readonly names: BrokerNames;
  readonly cipher: MessageCipher;
  readonly scope: Scope;
  readonly peerId: string;
}

interface PartRequest {
  readonly id: number;
  readonly index: number;
}

const MAX_MESSAGE_BYTES = 1 << 20;
/** Reserved for the other fields of a message that holds a value. */
const ENVELOPE_BYTES = 1 << 15;
/** A reference would save little on a value as small as this. */
const TINY_BYTES = 256;
const MAX_PART_BYTES = 1 << 17;
/*
 * Parts in flight are limited in each direction, because on a slow link pings and heartbeats wait
 * behind them. One holder may not take all the slots, since it may have stopped answering.
 */
const MAX_PARTS_OUT = 8;
const MAX_PARTS_IN = 16;
const MAX_PARTS_PER_HOLDER = 8;

/**
 * Carries values of any size between a driver and its workers, in encrypted parts. The broker
 * relays the parts and stores none: the holder keeps a value until its job is settled, and a lost
 * part is requested again.
 */
export class BlobStore {
  private readonly held = new Map<number, { readonly value: Item; readonly partBytes: number }>();
  private lastId = 0;
  private inlineBytes = 0;
  /** The latest request for each part that waits to be sent. */
  private readonly asked = new Map<string, Msg>();
  private readonly admission = new Admission();
  private readonly sending = claimAll([new Pool('sending', MAX_PARTS_OUT)]);
  private readonly fetching = new Pool('fetching', MAX_PARTS_IN);
  private readonly holders = new Map<string, Pool>();

  constructor(private readonly run: RunAccess) {}

  /**
   * Inlines a value if it fits in a message and all undiscarded inline values stay within `budget`;
   * otherwise returns a reference. The caller keeps the value until it calls `discard`.
   */
  pack(value: Item, budget: number): BlobHandle {
    const { broker, names, peerId, scope } = this.run;
    const limit = Math.min(broker.maxPayload, MAX_MESSAGE_BYTES);
    const room = Math.min(Math.max(limit - ENVELOPE_BYTES, limit >> 2), budget - this.inlineBytes);
    if (value.roughSize <= Math.max(room, TINY_BYTES)) {
      const bytes = value.bytes();
      this.inlineBytes += bytes.length;
      return bytes;
    }
    const partBytes = Math.min(MAX_PART_BYTES, limit >> 1);
    if (this.lastId === 0)
      broker.listen(names.partsOf(peerId), scope, (each) => this.receive(each));
    const id = ++this.lastId;
    this.held.set(id, { value, partBytes });
    return { holder: peerId, id, parts: Math.ceil(value.roughSize / partBytes) };
  }

  discard(blob: BlobHandle): void {
    if (blob instanceof Uint8Array) this.inlineBytes -= blob.length;
    else this.held.delete(blob.id);
  }

  /** Undefined if the holder is gone or has discarded the value, or if a part was altered. */
  async unpack(
    blob: BlobHandle,
    folder: SpoolFolder,
    parent: Scope,
    retryOptions?: RetryOptions,
  ): Promise<Item | undefined> {
    if (blob instanceof Uint8Array) return new Item(bufferOf(blob));
    const scope = new Scope(parent);
    const builder = new ContentBuilder(folder);
    const ahead: Promise<Buffer | void>[] = [];
    let value: Item | undefined;
    try {
      for (let index = 0; index < blob.parts || ahead.length > 0;) {
        while (index < blob.parts && ahead.length < MAX_PARTS_PER_HOLDER) {
          ahead.push(this.fetch(blob, index++, scope, retryOptions).catch(ignore));
        }
        const part = await ahead.shift();
        scope.throwIfCancelled();
        if (!part) return undefined;
        builder.add(part);
      }
      return (value = new Item(builder.finish()));
    } finally {
      if (value === undefined) builder.discard();
      scope.cancel(UNWANTED);
      scope.close();
    }
  }

  private async fetch(
    { holder, id }: BlobReference,
    index: number,
    scope: Scope,
    retryOptions: RetryOptions | undefined,
  ): Promise<Buffer | undefined> {
    const { broker, names, cipher } = this.run;
    const subject = names.partsOf(holder);
    const request = cipher.encrypt(subject, { id, index } satisfies PartRequest);
    const pool = this.holders.get(holder) ?? new Pool(holder, MAX_PARTS_PER_HOLDER);
    this.holders.set(holder, pool);
    const ask = async (session: Scope): Promise<Msg> => {
      const slots = await this.admission.enter(pool, claimAll([pool, this.fetching]), scope);
      try {
        session.throwIfCancelled();
        const answer = broker.connection.request(subject, request, { timeout: broker.timeoutMs });
        return await scope.race(session.race(answer));
      } finally {
        this.admission.leave(slots);
      }
    };
    const { data } = await broker.retry(scope, ask, retryOptions);
    const part = cipher.decrypt(contextOf(holder, { id, index }), data);
    return part instanceof Uint8Array ? bufferOf(part) : undefined;
  }

  private receive(message: Msg): void {
    const { cipher, scope, peerId } = this.run;
    const request = cipher.decrypt(message.subject, message.data) as PartRequest | undefined;
    if (request === undefined) return;
    const context = contextOf(peerId, request);
    // A request that timed out and was repeated keeps its turn, and is answered once.
    const isWaiting = this.asked.has(context);
    this.asked.set(context, message);
    if (!isWaiting) scope.spawn(this.send(context, request));
  }

  private async send(context: string, request: PartRequest): Promise<void> {
    const { broker, cipher, scope } = this.run;
    const slots = await this.admission.enter(this, this.sending, scope);
    try {
      const part = this.read(request);
      broker.reply(this.asked.get(context) as Msg, part && cipher.encrypt(context, part));
      this.asked.delete(context);
      await broker.retry(scope, () => broker.connection.flush());
    } finally {
      this.admission.leave(slots);
    }
  }

  private read({ id, index }: PartRequest): Buffer | undefined {
    const held = this.held.get(id);
    if (held === undefined) return undefined;
    const { value, partBytes } = held;
    const at = index * partBytes;
    const length = Math.min(partBytes, value.roughSize - at);
    return value.content instanceof Stored
      ? value.content.file.read(value.content.offset + at, length)
      : value.bytes().subarray(at, at + length);
  }
}

/** The context that a part is encrypted for. */
function contextOf(holder: string, { id, index }: PartRequest): string {
  return `${holder}.${id}.${index}`;
}

function bufferOf({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}
