import { hash } from 'node:crypto';

import { decode, encode } from 'cborg';

import { Column, type FlatValues } from '../../values/column.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item, type Meta } from '../../values/item.js';

/*
 * The small results of some rows, as a log holds them. Numbers are 4 bytes, big-endian.
 *
 *     block  = count size key… values checksum
 *     values = CBOR: for each output [counts, areSequences, parts]
 *     part   = [payload, count] | [bytes, meta]
 *
 * `size` is that of `values`, and 0 if the result is a file of its own. The checksum is the SHA-256
 * of the rest, so a block that is cut or changed anywhere is simply not a block.
 */

export const KEY_BYTES = 32;
export const HEADER_BYTES = 8;
/** A whole block is read for any one of its results, so it is kept small. */
export const MAX_BLOCK_ROWS = 128;
const CHECKSUM_BYTES = 32;

type StoredPart = [bytes: Uint8Array, countOrMeta: number | Meta | null];
type StoredColumn = [counts: number[] | null, areSequences: boolean, parts: StoredPart[]];

export interface LogBlock {
  /** As `latin1`, one after another. */
  readonly keys: string;
  readonly outputs: readonly Column[] | undefined;
}

/** The values must be in memory. */
export function encodeBlock({ keys, outputs }: LogBlock): Buffer[] {
  const values = outputs ? encode(outputs.map(({ flat }) => storedColumn(flat!))) : Buffer.alloc(0);
  const content = Buffer.allocUnsafe(HEADER_BYTES + keys.length + values.length);
  content.writeUInt32BE(keys.length / KEY_BYTES);
  content.writeUInt32BE(values.length, 4);
  content.write(keys, HEADER_BYTES, 'latin1');
  content.set(values, HEADER_BYTES + keys.length);
  return [content, hash('sha256', content, 'buffer')];
}

/** What a header claims, if it can be true. */
export function measureBlock(header: Buffer): { count: number; bytes: number } | undefined {
  const count = header.readUInt32BE();
  const bytes = HEADER_BYTES + count * KEY_BYTES + header.readUInt32BE(4) + CHECKSUM_BYTES;
  return count > 0 && count <= MAX_BLOCK_ROWS ? { count, bytes } : undefined;
}

export function isIntact(block: Buffer): boolean {
  const checksum = hash('sha256', block.subarray(0, -CHECKSUM_BYTES), 'buffer');
  return checksum.equals(block.subarray(-CHECKSUM_BYTES));
}

export function decodeBlock(block: Buffer): LogBlock {
  const end = HEADER_BYTES + block.readUInt32BE() * KEY_BYTES;
  const values = block.subarray(end, -CHECKSUM_BYTES);
  return {
    keys: block.toString('latin1', HEADER_BYTES, end),
    outputs: values.length > 0 ? (decode(values) as StoredColumn[]).map(columnOf) : undefined,
  };
}

function storedColumn({ items, counts, areSequences = false }: FlatValues): StoredColumn {
  const parts = [...items.payloads(Infinity)].map((part): StoredPart =>
    part instanceof Item ? [part.bytes(), part.meta ?? null] : [part.payload, part.count],
  );
  return [counts ? [...counts] : null, areSequences, parts];
}

function columnOf([counts, areSequences, parts]: StoredColumn): Column {
  const batches = parts.map(([{ buffer, byteOffset, length }, more]) => {
    const bytes = Buffer.from(buffer, byteOffset, length);
    return typeof more === 'number'
      ? ItemBatch.fromPayload({ payload: bytes, count: more })!
      : ItemBatch.of([new Item(bytes, 0, undefined, more ?? undefined)]);
  });
  return Column.counted(ItemBatch.concat(batches), counts ?? undefined, areSequences);
}
