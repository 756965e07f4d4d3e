import { type Hash, hash } from 'node:crypto';

import { encode } from 'cborg';

import { TimeSlicer } from '../../async/time-slicer.js';
import { Stored } from '../../values/disk.js';
import type { ItemBytes } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import type { Scope } from '../../async/scope.js';
import { batchesIn, type WholeValue } from '../../values/value.js';

/*
 * A value as bytes that no other value has, for keys and entries. Numbers are 6 bytes, big-endian.
 *
 *     value = 0 | 1 item | 2 count item…      absent, one value, a sequence
 *     item  = size meta size bytes            meta is CBOR, or empty
 */

export const Kind = { ABSENT: 0, SINGLE: 1, SEQUENCE: 2 } as const;
export const NUMBER_BYTES = 6;

export function* serialized(
  value: WholeValue | undefined,
  withMeta: boolean,
): Generator<Uint8Array> {
  if (value === undefined) {
    yield number(Kind.ABSENT);
    return;
  }
  yield* value instanceof Item ? [number(Kind.SINGLE)] : [Kind.SEQUENCE, value.length].map(number);
  for (const items of batchesIn(value)) {
    try {
      if (items.length > 1 && items.inMemory && !(withMeta && items.withMeta().length > 0)) {
        yield serializedTogether(items.asBytes());
        continue;
      }
      for (const item of items) {
        const meta = withMeta && item.meta ? encode(item.meta) : Buffer.alloc(0);
        const { size, pieces } = contentOf(item);
        yield* [number(meta.length), meta, number(size)];
        yield* pieces;
      }
    } finally {
      items.release();
    }
  }
}

/** Items with no meta. A part for each would cost far more than its bytes do. */
function serializedTogether({ body, starts }: ItemBytes): Buffer {
  const count = starts.length - 1;
  const all = Buffer.alloc(body.length + count * (2 * NUMBER_BYTES - 1));
  for (let at = 0, end = 0; at < count; at++) {
    const [from, size] = [starts[at]! - starts[0]!, starts[at + 1]! - starts[at]! - 1];
    all.writeUIntBE(size, end + NUMBER_BYTES, NUMBER_BYTES);
    end += 2 * NUMBER_BYTES;
    end += body.copy(all, end, from, from + size);
  }
  return all;
}

function contentOf(item: Item): { size: number; pieces: Iterable<Buffer> } {
  if (item.content instanceof Stored) return item.content.open();
  const bytes = item.bytes();
  return { size: bytes.length, pieces: [bytes] };
}

function number(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(NUMBER_BYTES);
  bytes.writeUIntBE(value, 0, NUMBER_BYTES);
  return bytes;
}

const ITEM_HEAD_BYTES = 3 * NUMBER_BYTES;
const scratch = Buffer.alloc(1 << 16);
scratch.writeUIntBE(Kind.SINGLE, 0, NUMBER_BYTES);

/** The SHA-256 of a short item's serialized form, as `latin1`, at a fraction of a `Digester`'s cost. */
export function quickDigest(value: WholeValue | undefined, withMeta: boolean): string | undefined {
  if (!(value instanceof Item) || (withMeta && value.meta)) return undefined;
  const { content } = value;
  if (content instanceof Stored || content.length * 3 > scratch.length - ITEM_HEAD_BYTES)
    return undefined;
  const size =
    typeof content === 'string'
      ? scratch.write(content, ITEM_HEAD_BYTES)
      : content.copy(scratch, ITEM_HEAD_BYTES);
  scratch.writeUInt32BE(size, ITEM_HEAD_BYTES - 4);
  return hash('sha256', scratch.subarray(0, ITEM_HEAD_BYTES + size), 'binary');
}

/** Digests values of any size, and lets signals in meanwhile. */
export class Digester {
  private readonly slicer = new TimeSlicer();

  constructor(private readonly scope: Scope) {}

  async add(hash: Hash, value: WholeValue | undefined, withMeta: boolean): Promise<void> {
    for (const part of serialized(value, withMeta)) {
      hash.update(part);
      if (this.slicer.due) await this.scope.race(this.slicer.rest());
    }
  }
}
