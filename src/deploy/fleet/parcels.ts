import { randomUUID } from 'node:crypto';

import { type ObjectStore, Objm } from '@nats-io/obj';

import { Admission, claimAll, Pool } from '../../stream/admission.js';
import { ContentBuilder } from '../../stream/builders.js';
import { Stored } from '../../stream/disk.js';
import { Item } from '../../stream/item.js';
import type { Scope } from '../../stream/scope.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import { ignore } from '../../stream/waiting.js';
import type { Broker } from './broker.js';
import type { Names } from './names.js';
import type { Seal } from './seal.js';

/** Bytes that fit in their message, or the names under which the object store has them. */
export type Parcel = Uint8Array | { readonly name: string; readonly parts: number };

/** The client reads an object as fast as it comes, so only small ones bound memory. */
const PART_BYTES = 2 << 20;
const MOST_INLINE_BYTES = 1 << 20;
/** For the rest of a message, which may hold a failure with the tail of a stderr. */
const ENVELOPE_BYTES = 1 << 15;
const TRANSFERS = 8;

/** Carries values of any size through the broker, sealed a part at a time. */
export class Parcels {
  private opened: ObjectStore | undefined;
  private readonly admission = new Admission();
  private readonly claim = claimAll([new Pool('transfers', TRANSFERS)]);

  constructor(
    private readonly broker: Broker,
    private readonly names: Names,
    private readonly seal: Seal,
  ) {}

  async pack(value: Item, scope: Scope): Promise<Parcel> {
    const { content, roughSize: size } = value;
    const limit = Math.min(this.broker.connection.info?.max_payload ?? 0, MOST_INLINE_BYTES);
    if (size <= Math.max(limit - ENVELOPE_BYTES, limit >> 2)) return value.bytes();
    const parcel = { name: randomUUID(), parts: Math.ceil(size / PART_BYTES) };
    for (const [index, name] of partsOf(parcel).entries()) {
      const [at, length] = [index * PART_BYTES, Math.min(PART_BYTES, size - index * PART_BYTES)];
      await this.transfer(scope, (store) => {
        const part =
          content instanceof Stored
            ? content.file.read(content.offset + at, length)
            : value.bytes().subarray(at, at + length);
        return store.putBlob({ name }, this.seal.close(name, part));
      });
    }
    return parcel;
  }

  /** Nothing if the broker no longer has it as it was packed. */
  async unpack(parcel: Parcel, folder: SpoolFolder, scope: Scope): Promise<Item | undefined> {
    if (parcel instanceof Uint8Array) return new Item(bufferOf(parcel));
    const builder = new ContentBuilder(folder);
    let value: Item | undefined;
    try {
      for (const name of partsOf(parcel)) {
        const sealed = await this.transfer(scope, (store) => store.getBlob(name));
        const part = sealed && this.seal.open(name, sealed);
        if (!(part instanceof Uint8Array)) return undefined;
        builder.add(bufferOf(part));
      }
      return (value = new Item(builder.finish()));
    } finally {
      if (value === undefined) builder.discard();
    }
  }

  /** What this fails to remove goes with the bucket. */
  async discard(parcel: Parcel | undefined, scope: Scope): Promise<void> {
    if (parcel === undefined || parcel instanceof Uint8Array) return;
    for (const name of partsOf(parcel)) {
      await this.transfer(scope, (store) => store.delete(name)).catch(ignore);
    }
  }

  private async transfer<T>(scope: Scope, work: (store: ObjectStore) => Promise<T>): Promise<T> {
    const { broker, admission, names } = this;
    const slots = await admission.enter(this, this.claim, scope);
    try {
      return await broker.persist(scope, async () =>
        work((this.opened ??= await new Objm(broker.js).open(names.stream, false))),
      );
    } finally {
      admission.leave(slots);
    }
  }
}

function partsOf({ name, parts }: Exclude<Parcel, Uint8Array>): string[] {
  return Array.from({ length: parts }, (_, index) => `${name}.${index}`);
}

function bufferOf({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}
