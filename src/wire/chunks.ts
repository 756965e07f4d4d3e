import { Stored } from '../values/disk.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, toBuffer } from '../values/item.js';
import { PACKING_BYTES } from '../values/packed-items.js';
import { byteString, headSize, MAX_HEAD } from './cbor.js';
import { rangesOf } from './file-ranges.js';
import { BARE, type Chunk, protocolError } from './frame.js';
import { hasManyMarks, packingMarked } from './marked-items.js';
import { type NamedPayload, packingNamed } from './named-items.js';
import type { ProtocolOptions } from './protocol-options.js';

export type Chunks = IterableIterator<Chunk, undefined>;

/** Marks an item's meta. As a symbol it is never sent. */
export const OPAQUE = Symbol('opaque');

/** A CBOR value that is neither bytes nor text. It may cross a hop as it is, but not be stored. */
export function isOpaque({ meta }: Item): boolean {
  return meta !== undefined && OPAQUE in meta;
}

/** Only bytes and text can be kept. */
export function requireStorable(items: ItemBatch): ItemBatch {
  if (!items.withMeta().some(([, meta]) => OPAQUE in meta)) return items;
  throw protocolError('it sent a CBOR value that is neither bytes nor text');
}

const FRAME_OVERHEAD = 512;

/** Cuts the pieces of one value, or the items of a sequence, into payloads. */
export function chunksOf(batch: ItemBatch, isSequence: boolean, protocol: ProtocolOptions): Chunks {
  const room = Math.max(protocol.maxFrame - FRAME_OVERHEAD, protocol.maxFrame >> 2);
  const limit = Math.min(protocol.maxChunk, room);
  if (isSequence) return sequenceChunks(batch, limit, protocol);
  const { items } = batch;
  const only = items.length === 1 ? items[0] : undefined;
  // Most values are one short piece, for which a generator would be most of the cost.
  if (only && isShort(only, limit) && only.roughSize > 0) {
    return [{ payload: byteString(only.content) }].values();
  }
  return valueChunks(items, limit, protocol);
}

/** A character may take three bytes. */
function isShort(item: Item, limit: number): item is Item & { content: string | Buffer } {
  return item.inMemory && item.meta === undefined && item.roughSize * 3 < limit;
}

function* valueChunks(pieces: readonly Item[], limit: number, protocol: ProtocolOptions): Chunks {
  for (const piece of pieces) {
    if (isOpaque(piece)) {
      yield* opaqueChunks(piece, Infinity);
      continue;
    }
    const { content } = piece;
    const stored = content instanceof Stored ? content.open() : undefined;
    const ranges = stored && protocol.namesFiles && rangesOf(content as Stored, stored.size, limit);
    if (ranges) yield* ranges;
    else
      for (const part of cut(stored?.pieces ?? piece.pieces(), limit)) {
        yield protocol.extensions.has('packing')
          ? { payload: part, packed: BARE }
          : { payload: byteString(part) };
      }
  }
}

function* sequenceChunks(items: ItemBatch, limit: number, protocol: ProtocolOptions): Chunks {
  let parts: Iterable<NamedPayload | Item> = items;
  if (protocol.extensions.has('packing'))
    parts = hasManyMarks(items) ? packingMarked(items, limit) : items.payloads(limit);
  if (protocol.namesFiles) parts = packingNamed(parts, limit);
  for (const part of parts) {
    if (!(part instanceof Item))
      yield { payload: part.payload, packed: part.count, meta: part.meta };
    else yield* isOpaque(part) ? opaqueChunks(part, limit) : fragmentsOf(part, limit, protocol);
  }
}

/** The items in a packed chunk. */
export function unpack(payload: Buffer, count: number, firstPlace = 0): ItemBatch {
  if (count === BARE) return ItemBatch.of([new Item(payload, firstPlace)]);
  const items = ItemBatch.fromPayload({ payload, count }, firstPlace);
  if (items === undefined) throw protocolError('the sizes in a packed chunk do not add up');
  return items;
}

function* opaqueChunks(item: Item, limit: number): Chunks {
  let meta = Object.keys(item.meta ?? {}).length > 0 ? item.meta : undefined;
  for (const payload of cut(item.pieces(), limit)) {
    yield { payload, meta };
    meta = undefined;
  }
}

/** An item is encoded once and then cut, so only its first fragment has a head. */
function* fragmentsOf({ content, meta }: Item, limit: number, protocol: ProtocolOptions): Chunks {
  const bytes = content instanceof Stored ? undefined : toBuffer(content);
  if (bytes !== undefined && bytes.length + MAX_HEAD <= limit) {
    yield { payload: byteString(bytes), meta };
    return;
  }
  const { size, pieces } =
    content instanceof Stored
      ? content.open()
      : { size: bytes?.length, pieces: [toBuffer(content)] };
  if (content instanceof Stored && protocol.namesFiles) {
    // An item is one range, however large.
    const [range] = rangesOf(content, size!, limit, size) ?? [];
    if (range) {
      yield { ...range, meta: { ...range.meta, ...(meta && { item: meta }) } };
      return;
    }
  }
  let first = true;
  for (const payload of cut(withHead(pieces, size ?? 0, limit), limit)) {
    yield { payload, meta: first ? meta : undefined, continues: !first };
    first = false;
  }
}

function* withHead(pieces: Iterable<Buffer>, size: number, limit: number): Generator<Buffer> {
  let first = true;
  for (const piece of pieces) {
    if (first) {
      // Only as much is copied behind the head as fills one chunk.
      const fitting = Math.max(0, limit - byteString('', size).length);
      yield* [byteString(piece.subarray(0, fitting), size), piece.subarray(fitting)];
    } else yield piece;
    first = false;
  }
  if (first) yield byteString('');
}

function* cut(pieces: Iterable<Buffer>, limit: number): Generator<Buffer> {
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += limit) yield piece.subarray(at, at + limit);
  }
}

/** For statistics: a payload's size without its CBOR head, or the table of a pack. */
export function carriedBytes(
  payload: Buffer,
  packed: number | undefined,
  continues = false,
): number {
  if (packed !== undefined) return payload.length - packed * PACKING_BYTES;
  return continues ? payload.length : Math.max(0, payload.length - headSize(payload[0] ?? 0));
}
