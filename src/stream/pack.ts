import { isAscii, isUtf8 } from 'node:buffer';

import { Item, ITEM_OVERHEAD, releaseAll, weightOf } from './item.js';

const LF = 10;
const SIZE_BYTES = 4;
/** What a pack spends on each item, beside the item's own bytes. */
export const PACKING_BYTES = 1 + SIZE_BYTES;
/** So few are better off as items, which can join those that come next. */
const MOST_OPENED_EARLY = 64;

/** What one read of a flow gives. */
export type Load = Item[] | Pack;
export type ReadonlyLoad = readonly Item[] | Pack;

/**
 * Consecutive items with no meta, as one buffer: each followed by LF, and then the size of each.
 * Lines are in this form already, so those that only pass through a process never become objects.
 */
export class Pack {
  private readonly body: Buffer;
  private readonly table: DataView;

  /** If the payload comes from elsewhere, see `isSound`. */
  constructor(
    readonly payload: Buffer,
    readonly length: number,
    private readonly firstPlace = 0,
  ) {
    const end = payload.length - length * SIZE_BYTES;
    this.body = payload.subarray(0, end);
    this.table = new DataView(payload.buffer, payload.byteOffset + end, length * SIZE_BYTES);
  }

  /** A conversion from string to bytes costs far more than a line does, so there is just one. */
  static of(contents: readonly (string | Buffer)[]): Pack {
    const text = contents.every(isString) ? contents.join('\n') : undefined;
    const isNarrow = text !== undefined && Buffer.byteLength(text) === text.length;
    const sizes = contents.map((each) => (isNarrow ? each.length : Buffer.byteLength(each)));
    const pack = Pack.withRoomFor(sizes, 0);
    const { body } = pack;
    if (text !== undefined) body[body.write(text, isNarrow ? 'latin1' : 'utf8')] = LF;
    else {
      let at = 0;
      for (const each of contents) {
        at += isString(each) ? body.write(each, at) : each.copy(body, at);
        body[at++] = LF;
      }
    }
    return pack;
  }

  /** `lines` ends with LF. */
  static ofLines(lines: Buffer, firstPlace: number): Pack {
    const text = lines.toString('latin1');
    const sizes: number[] = [];
    for (let start = 0, end; (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
      sizes.push(end - start);
    }
    const pack = Pack.withRoomFor(sizes, firstPlace);
    lines.copy(pack.body);
    return pack;
  }

  private static withRoomFor(sizes: readonly number[], firstPlace: number): Pack {
    const total = sizes.reduce((sum, size) => sum + size + PACKING_BYTES, 0);
    const pack = new Pack(Buffer.allocUnsafe(total), sizes.length, firstPlace);
    for (let at = 0; at < sizes.length; at++) pack.table.setUint32(at * SIZE_BYTES, sizes[at]!);
    return pack;
  }

  /** The same as that of its items. */
  get weight(): number {
    return this.body.length + this.length * (ITEM_OVERHEAD - 1);
  }

  get isSound(): boolean {
    let end = 0;
    for (let at = 0; at < this.length; at++) {
      end += this.sizeOf(at) + 1;
      if (this.body[end - 1] !== LF) return false;
    }
    return end === this.body.length;
  }

  /** Its items as lines, unless one of them has a line end of its own. */
  asLines(): Buffer | undefined {
    for (let at = 0, end = 0; at < this.length; at++, end++) {
      const size = this.sizeOf(at);
      end += size;
      if (size > 0 && this.body[end - 1] === LF) return undefined;
    }
    return this.body;
  }

  open(): Item[] {
    const { body, length, firstPlace } = this;
    const ascii = isAscii(body) ? body.toString('latin1') : undefined;
    const lines = ascii === undefined && isUtf8(body) ? body.toString().split('\n') : [];
    const items = new Array<Item>(length);
    for (let at = 0, start = 0; at < length; at++) {
      const end = start + this.sizeOf(at);
      const text = lines.length === length + 1 ? lines[at] : ascii?.slice(start, end);
      items[at] = new Item(text ?? body.subarray(start, end), firstPlace + at);
      start = end + 1;
    }
    return items;
  }

  private sizeOf(item: number): number {
    return this.table.getUint32(item * SIZE_BYTES);
  }
}

function isString(content: string | Buffer): content is string {
  return typeof content === 'string';
}

export function itemsOf<Other>(load: Pack | Other): Item[] | Other {
  return load instanceof Pack ? load.open() : load;
}

export function openIfSmall(pack: Pack): Load {
  return pack.length <= MOST_OPENED_EARLY ? pack.open() : pack;
}

export function releaseLoad(load: ReadonlyLoad): void {
  if (!(load instanceof Pack)) releaseAll(load);
}

export function weightOfLoad(load: ReadonlyLoad): number {
  return load instanceof Pack ? load.weight : weightOf(load);
}
