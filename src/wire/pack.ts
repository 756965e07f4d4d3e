import { Item } from '../stream/item.js';
import { joinContents, splitContents } from '../stream/pack.js';
import { protocolError } from './frame.js';

export const SIZE_BYTES = 4;
/** As a count of packed items: the payload is a piece of a value, with no head to copy it behind. */
export const BARE = 0;

/** The items' bytes end to end, and then the size of each. */
export function packOf(contents: readonly (string | Buffer)[]): Buffer {
  const { bytes, sizes } = joinContents(contents);
  const table = Buffer.allocUnsafe(sizes.length * SIZE_BYTES);
  const view = new DataView(table.buffer, table.byteOffset, table.length);
  sizes.forEach((size, index) => view.setUint32(index * SIZE_BYTES, size));
  return Buffer.concat([bytes, table]);
}

/** A packed payload that has arrived and been checked. It is one object until it is opened. */
export class Pack {
  private readonly bytes: Buffer;
  private readonly sizes: number[];

  constructor(
    payload: Buffer,
    count: number,
    private readonly firstPlace = 0,
  ) {
    const end = payload.length - count * SIZE_BYTES;
    if (end < 0) throw protocolError('a packed chunk is shorter than its table');
    this.bytes = payload.subarray(0, end);
    this.sizes = sizesIn(payload.subarray(end), count, end);
  }

  get length(): number {
    return this.sizes.length || 1;
  }

  open(): Item[] {
    const { bytes, sizes, firstPlace } = this;
    if (sizes.length === BARE) return [new Item(bytes, firstPlace)];
    return splitContents(bytes, sizes).map((content, at) => new Item(content, firstPlace + at));
  }
}

function sizesIn(table: Buffer, count: number, total: number): number[] {
  const view = new DataView(table.buffer, table.byteOffset, table.length);
  const sizes = new Array<number>(count);
  let sum = 0;
  for (let at = 0; at < count; at++) sum += sizes[at] = view.getUint32(at * SIZE_BYTES);
  if (count === BARE || sum === total) return sizes;
  throw protocolError('the sizes in a packed chunk do not add up');
}
