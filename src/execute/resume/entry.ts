import { createHash, type Hash } from 'node:crypto';
import { closeSync, openSync, writeFileSync } from 'node:fs';

import { decode } from 'cborg';

import { TimeSlicer } from '../../async/time-slicer.js';
import { ContentBuilder, valueBuilder } from '../../values/builders.js';
import { Stored } from '../../values/disk.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item, type Meta } from '../../values/item.js';
import type { Scope } from '../../async/scope.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import type { WholeValue } from '../../values/value.js';
import { Kind, NUMBER_BYTES, serialized } from './serialized.js';

/*
 * One step's result as a file: a serialized value for each target, then the SHA-256 of the key and
 * those values. A file that is cut or changed anywhere is simply not an entry.
 */

/** A value, or none, for each output of a step. */
export type Outputs = readonly (WholeValue | undefined)[];

const DIGEST_BYTES = 32;
const FLUSH_BYTES = 1 << 18;
/** Meta arrives in one frame, so a larger size can only be damage. */
const MAX_META_BYTES = 1 << 24;

/** Returns the file's size, or `undefined` if it would pass `limit`. */
export async function writeEntry(
  path: string,
  key: string,
  outputs: Outputs,
  limit: number,
  scope: Scope,
): Promise<number | undefined> {
  const hash = createHash('sha256').update(key);
  const slicer = new TimeSlicer();
  const pending: Uint8Array[] = [];
  let size = DIGEST_BYTES;
  let flushedAt = 0;
  const descriptor = openSync(path, 'wx', 0o600);
  try {
    for (const output of outputs) {
      for (const part of serialized(output, true)) {
        size += part.length;
        if (size > limit) return undefined;
        hash.update(part);
        pending.push(part);
        if (size - flushedAt < FLUSH_BYTES) continue;
        writeFileSync(descriptor, Buffer.concat(pending.splice(0)));
        flushedAt = size;
        if (slicer.due) await scope.race(slicer.rest());
      }
    }
    writeFileSync(descriptor, Buffer.concat([...pending, hash.digest()]));
    return size;
  } finally {
    closeSync(descriptor);
  }
}

/**
 * The values are copies, since another run may evict or replace the entry at any moment. For the
 * same reason, the very bytes that are copied are the ones that are digested.
 */
export async function readEntry(
  path: string,
  key: string,
  folder: SpoolFolder,
  scope: Scope,
): Promise<Outputs | undefined> {
  const outputs: (WholeValue | undefined)[] = [];
  try {
    const reader = new EntryReader(path, key, folder, scope);
    while (reader.hasValues) outputs.push(await reader.value());
    reader.requireDigest();
    return outputs;
  } catch {
    for (const output of outputs) output?.release();
    scope.throwIfCancelled();
    return undefined;
  }
}

class Damaged extends Error {}

/** Reads a file front to back. Until `requireDigest` has passed, any size in it may be a lie. */
class EntryReader {
  private readonly hash: Hash;
  private readonly slicer = new TimeSlicer();
  private readonly pieces: Iterator<Buffer, undefined>;
  private piece: Buffer = Buffer.alloc(0);
  private left: number;

  constructor(
    path: string,
    key: string,
    private readonly folder: SpoolFolder,
    private readonly scope: Scope,
  ) {
    const { size, pieces } = Stored.at(path).open();
    this.hash = createHash('sha256').update(key);
    this.pieces = pieces[Symbol.iterator]() as Iterator<Buffer, undefined>;
    this.left = size;
  }

  get hasValues(): boolean {
    return this.left > DIGEST_BYTES;
  }

  async value(): Promise<WholeValue | undefined> {
    const kind = this.number();
    if (kind === Kind.ABSENT) return undefined;
    if (kind === Kind.SINGLE) return this.item(0);
    const length = this.number();
    const sequence = valueBuilder(true, this.folder);
    try {
      for (let place = 0; place < length;) {
        const items = this.itemsAtHand(place, length);
        if (place + items.length < length) items.push(await this.item(place + items.length));
        sequence.add(ItemBatch.of(items));
        place += items.length;
      }
      return sequence.finish();
    } catch (thrown) {
      sequence.discard();
      throw thrown;
    }
  }

  requireDigest(): void {
    const digest = this.hash.copy().digest();
    if (!digest.equals(this.exactly(DIGEST_BYTES))) throw new Damaged();
  }

  /** The next items, as far as they have no meta and lie whole in the piece that has been read. */
  private itemsAtHand(from: number, to: number): Item[] {
    const { piece } = this;
    const items: Item[] = [];
    let end = 0;
    while (from + items.length < to) {
      const start = end + 2 * NUMBER_BYTES;
      if (start > piece.length || piece.readUIntBE(end, NUMBER_BYTES) > 0) break;
      const size = piece.readUIntBE(end + NUMBER_BYTES, NUMBER_BYTES);
      if (start + size > piece.length) break;
      items.push(new Item(piece.subarray(start, (end = start + size)), from + items.length));
    }
    this.some(end);
    return items;
  }

  private async item(place: number): Promise<Item> {
    const meta = this.meta();
    const content = new ContentBuilder(this.folder);
    try {
      let missing = this.number();
      do {
        const part = this.some(missing);
        content.add(part);
        missing -= part.length;
        if (this.slicer.due) await this.scope.race(this.slicer.rest());
      } while (missing > 0);
      return new Item(content.finish(), place, undefined, meta);
    } catch (thrown) {
      content.discard();
      throw thrown;
    }
  }

  private meta(): Meta | undefined {
    const size = this.number();
    if (size > MAX_META_BYTES) throw new Damaged();
    return size === 0 ? undefined : (decode(this.exactly(size)) as Meta);
  }

  private number(): number {
    return this.exactly(NUMBER_BYTES).readUIntBE(0, NUMBER_BYTES);
  }

  private exactly(size: number): Buffer {
    const first = this.some(size);
    if (first.length === size) return first;
    return Buffer.concat([first, this.exactly(size - first.length)]);
  }

  /** The start of the next `size` bytes: as many as lie in one piece. */
  private some(size: number): Buffer {
    if (size > this.left) throw new Damaged();
    if (this.piece.length === 0) this.piece = this.pieces.next().value ?? this.piece;
    const part = this.piece.subarray(0, size);
    this.piece = this.piece.subarray(part.length);
    this.left -= part.length;
    this.hash.update(part);
    return part;
  }
}
