import { isAscii, isUtf8 } from 'node:buffer';

import { Item, ITEM_OVERHEAD, type Source } from './item.js';

const LF = 10;
const SIZE_BYTES = 4;
/** What a pack spends on each item, beside the item's own bytes. */
export const PACKING_BYTES = 1 + SIZE_BYTES;
/** So few are better off as items, which can join those that come next. */
const MOST_OPENED_EARLY = 64;

/**
 * Consecutive items with no meta, as one buffer: each followed by LF, and then the size of each.
 * Lines are in this form already, so those that only pass through a process never become objects.
 */
export class Pack {
  private readonly body: Buffer;
  private readonly table: DataView;
  private opened: readonly Item[] | undefined;

  /** If the payload comes from elsewhere, see `isSound`. */
  constructor(
    readonly payload: Buffer,
    readonly length: number,
    readonly firstPlace = 0,
    readonly source?: Source,
  ) {
    const end = payload.length - length * SIZE_BYTES;
    this.body = payload.subarray(0, end);
    this.table = new DataView(payload.buffer, payload.byteOffset + end, length * SIZE_BYTES);
  }

  /** A conversion from string to bytes costs far more than a line does, so there is just one. */
  static of(contents: readonly (string | Buffer)[]): Pack {
    const text = contents.every(isString) ? contents.join('\n') : undefined;
    const size = text === undefined ? sizeAsLines(contents) : Buffer.byteLength(text) + 1;
    const pack = Pack.withRoomFor(contents.length, size, 0);
    const isNarrow = size - 1 === text?.length;
    if (text === undefined) writeAsLines(contents, pack.body);
    else pack.body[pack.body.write(text, isNarrow ? 'latin1' : 'utf8')] = LF;
    writeSizes(contents, isNarrow, pack.table);
    return pack;
  }

  /** `lines` ends with LF. */
  static ofLines(lines: Buffer, firstPlace: number): Pack {
    const text = lines.toString('latin1');
    const sizes: number[] = [];
    for (let start = 0, end; (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
      sizes.push(end - start);
    }
    const pack = Pack.withRoomFor(sizes.length, lines.length, firstPlace);
    for (let at = 0; at < sizes.length; at++) pack.table.setUint32(at * SIZE_BYTES, sizes[at]!);
    lines.copy(pack.body);
    return pack;
  }

  /** They take their places and their source from the first. */
  static concat(packs: readonly Pack[]): Pack {
    const { firstPlace, source } = packs[0]!;
    const tables = packs.map(({ payload, body }) => payload.subarray(body.length));
    const payload = Buffer.concat([...packs.map(({ body }) => body), ...tables]);
    return new Pack(payload, lengthOf(packs), firstPlace, source);
  }

  private static withRoomFor(length: number, bodyBytes: number, firstPlace: number): Pack {
    return new Pack(Buffer.allocUnsafe(bodyBytes + length * SIZE_BYTES), length, firstPlace);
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

  /** It opens them all, once. */
  at(position: number): Item | undefined {
    return (this.opened ??= this.open())[position];
  }

  slice(from: number, to = this.length): Item[] | Pack {
    const length = Math.min(to, this.length) - from;
    if (length === this.length) return this;
    if (length <= 0) return [];
    const start = this.bytesIn(0, from);
    const body = this.body.subarray(start, start + this.bytesIn(from, from + length));
    const table = this.payload.subarray(this.body.length + from * SIZE_BYTES);
    const payload = Buffer.concat([body, table.subarray(0, length * SIZE_BYTES)]);
    return openIfSmall(new Pack(payload, length, this.firstPlace + from, this.source));
  }

  /** The same contents, as items of another sequence. */
  placed(firstPlace: number, source: Source | undefined): Pack {
    return new Pack(this.payload, this.length, firstPlace, source);
  }

  /** Where the items from this one on, and at least that one, fill a payload of this size. */
  endWithin(from: number, bytes: number): number {
    if (this.payload.length <= bytes) return this.length;
    let end = from;
    for (let left = bytes; end < this.length; end++) {
      left -= this.sizeOf(end) + PACKING_BYTES;
      if (left < 0) break;
    }
    return Math.max(end, from + 1);
  }

  open(): Item[] {
    const { body, length, firstPlace, source } = this;
    const ascii = isAscii(body) ? body.toString('latin1') : undefined;
    const lines = ascii === undefined && isUtf8(body) ? body.toString().split('\n') : [];
    const items = new Array<Item>(length);
    for (let at = 0, start = 0; at < length; at++) {
      const end = start + this.sizeOf(at);
      const text = lines.length === length + 1 ? lines[at] : ascii?.slice(start, end);
      items[at] = new Item(text ?? body.subarray(start, end), firstPlace + at, source);
      start = end + 1;
    }
    return items;
  }

  private bytesIn(from: number, to: number): number {
    let bytes = 0;
    for (let at = from; at < to; at++) bytes += this.sizeOf(at) + 1;
    return bytes;
  }

  private sizeOf(item: number): number {
    return this.table.getUint32(item * SIZE_BYTES);
  }
}

function isString(content: string | Buffer): content is string {
  return typeof content === 'string';
}

function sizeAsLines(contents: readonly (string | Buffer)[]): number {
  return contents.reduce((sum, each) => sum + Buffer.byteLength(each) + 1, 0);
}

function writeAsLines(contents: readonly (string | Buffer)[], body: Buffer): void {
  let at = 0;
  for (const each of contents) {
    at += isString(each) ? body.write(each, at) : each.copy(body, at);
    body[at++] = LF;
  }
}

function writeSizes(
  contents: readonly (string | Buffer)[],
  isNarrow: boolean,
  table: DataView,
): void {
  for (let at = 0; at < contents.length; at++) {
    const each = contents[at]!;
    table.setUint32(at * SIZE_BYTES, isNarrow ? each.length : Buffer.byteLength(each));
  }
}

export function lengthOf(parts: readonly { readonly length: number }[]): number {
  return parts.reduce((sum, { length }) => sum + length, 0);
}

export function openIfSmall(pack: Pack): Item[] | Pack {
  return pack.length <= MOST_OPENED_EARLY ? pack.open() : pack;
}
