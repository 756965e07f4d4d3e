import { isAscii, isUtf8 } from 'node:buffer';

import { Stored } from './disk.js';
import { Item } from './item.js';

const LF = 10;
const SIZE_BYTES = 4;
/** What packing spends on each item, beside the item's own bytes. */
export const PACKING_BYTES = 1 + SIZE_BYTES;

/**
 * The contents of several items in one buffer, each followed by LF, with a table of their sizes.
 * Lines are in this form already, so those that only pass through a process never become objects.
 * Only `ItemBatch` uses it.
 */
export class PackedItems {
  readonly length: number;
  private readonly sizes: DataView;

  private constructor(
    readonly body: Buffer,
    private readonly table: Buffer,
    /**
     * Where each item starts, and where the last one ends. It is made when first needed. A slice shares
     * it, or cutting items off one by one would take quadratic time, so `body` begins at its first entry.
     */
    private knownStarts?: Uint32Array,
  ) {
    this.length = table.length / SIZE_BYTES;
    this.sizes = new DataView(table.buffer, table.byteOffset, table.length);
  }

  /** A conversion from string to bytes costs far more than a line does, so there is just one. */
  static of(contents: readonly (string | Buffer)[]): PackedItems {
    const text = contents.every(isString) ? contents.join('\n') : undefined;
    const size = text === undefined ? sizeAsLines(contents) : Buffer.byteLength(text) + 1;
    const packed = PackedItems.withRoomFor(contents.length, size);
    const isAllAscii = size - 1 === text?.length;
    if (text === undefined) writeAsLines(contents, packed.body);
    else packed.body[packed.body.write(text, isAllAscii ? 'latin1' : 'utf8')] = LF;
    for (let at = 0; at < contents.length; at++) {
      const each = contents[at]!;
      packed.sizes.setUint32(at * SIZE_BYTES, isAllAscii ? each.length : Buffer.byteLength(each));
    }
    return packed;
  }

  /** `lines` ends with LF. */
  static ofLines(lines: Buffer): PackedItems {
    const text = lines.toString('latin1');
    const sizes: number[] = [];
    for (let start = 0, end; (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
      sizes.push(end - start);
    }
    const packed = PackedItems.withRoomFor(sizes.length, lines.length);
    for (let at = 0; at < sizes.length; at++) packed.sizes.setUint32(at * SIZE_BYTES, sizes[at]!);
    lines.copy(packed.body);
    return packed;
  }

  /** The inverse of `payload`. Nothing if the sizes do not add up. */
  static fromPayload(payload: Buffer, length: number): PackedItems | undefined {
    if (payload.length < length * PACKING_BYTES) return undefined;
    const packed = PackedItems.over(payload, length);
    let end = 0;
    for (let at = 0; at < length; at++) {
      end += packed.sizeOf(at) + 1;
      if (packed.body[end - 1] !== LF) return undefined;
    }
    return end === packed.body.length ? packed : undefined;
  }

  /** It is a copy, which keeps no larger buffer alive. */
  static concat(parts: readonly PackedItems[]): PackedItems {
    const payload = Buffer.concat([
      ...parts.map(({ body }) => body),
      ...parts.map(({ table }) => table),
    ]);
    return PackedItems.over(
      payload,
      parts.reduce((sum, { length }) => sum + length, 0),
    );
  }

  private static withRoomFor(length: number, bodyBytes: number): PackedItems {
    return PackedItems.over(Buffer.allocUnsafe(bodyBytes + length * SIZE_BYTES), length);
  }

  private static over(payload: Buffer, length: number): PackedItems {
    const end = payload.length - length * SIZE_BYTES;
    return new PackedItems(payload.subarray(0, end), payload.subarray(end));
  }

  get size(): number {
    return this.body.length - this.length;
  }

  /** The body and then the table. */
  get payload(): Buffer {
    const { body, table } = this;
    const areAdjacent =
      body.buffer === table.buffer && body.byteOffset + body.length === table.byteOffset;
    return areAdjacent
      ? Buffer.from(body.buffer, body.byteOffset, body.length + table.length)
      : Buffer.concat([body, table]);
  }

  /** Whether `body` has a line for each item: none ends with a line end of its own. */
  get areLines(): boolean {
    for (let at = 0, end = 0; at < this.length; at++, end++) {
      const size = this.sizeOf(at);
      end += size;
      if (size > 0 && this.body[end - 1] === LF) return false;
    }
    return true;
  }

  at(position: number): Buffer {
    return this.body.subarray(this.startOf(position), this.startOf(position + 1) - 1);
  }

  /** Nothing unless all of them are UTF-8. */
  texts(): string[] | undefined {
    const { body, length } = this;
    const ascii = isAscii(body) ? body.toString('latin1') : undefined;
    if (ascii === undefined && !isUtf8(body)) return undefined;
    const lines = ascii === undefined ? body.toString().split('\n') : [];
    if (lines.pop() !== undefined && lines.length === length) return lines;
    const texts = new Array<string>(length);
    for (let at = 0, start = 0; at < length; at++) {
      const end = start + this.sizeOf(at);
      texts[at] = ascii?.slice(start, end) ?? body.toString('utf8', start, end);
      start = end + 1;
    }
    return texts;
  }

  slice(from: number, to: number): PackedItems {
    const { body, table, starts } = this;
    return new PackedItems(
      body.subarray(this.startOf(from), this.startOf(to)),
      table.subarray(from * SIZE_BYTES, to * SIZE_BYTES),
      starts.subarray(from, to + 1),
    );
  }

  /** It is a copy. */
  pick(positions: readonly number[]): PackedItems {
    const bytes = positions.reduce((sum, position) => sum + this.sizeOf(position) + 1, 0);
    const picked = PackedItems.withRoomFor(positions.length, bytes);
    for (let at = 0, first = 0, written = 0; at < positions.length; at++) {
      const position = positions[at]!;
      picked.sizes.setUint32(at * SIZE_BYTES, this.sizeOf(position));
      if (positions[at + 1] === position + 1) continue;
      written += this.body.copy(
        picked.body,
        written,
        this.startOf(positions[first]!),
        this.startOf(position + 1),
      );
      first = at + 1;
    }
    return picked;
  }

  /** Where the items from this one on fill a payload of this size. */
  endWithin(from: number, bytes: number): number {
    if (this.body.length + this.table.length <= bytes) return this.length;
    let end = from;
    for (let left = bytes; end < this.length; end++) {
      left -= this.sizeOf(end) + PACKING_BYTES;
      if (left < 0) break;
    }
    return end;
  }

  private get starts(): Uint32Array {
    if (this.knownStarts !== undefined) return this.knownStarts;
    const starts = new Uint32Array(this.length + 1);
    for (let at = 0; at < this.length; at++) starts[at + 1] = starts[at]! + this.sizeOf(at) + 1;
    return (this.knownStarts = starts);
  }

  private startOf(position: number): number {
    const { starts } = this;
    return starts[position]! - starts[0]!;
  }

  private sizeOf(position: number): number {
    return this.sizes.getUint32(position * SIZE_BYTES);
  }
}

/** With its frame this fits one read from a pipe, which spares the reader a copy. */
const PACK_BYTES = 60 * 1024;

/** Gathers short items, to pack them together. */
export class Packer {
  private contents: (string | Buffer)[] = [];
  private size = 0;
  /** In characters, of which each may take three bytes. */
  private readonly limit: number;

  constructor(maxBytes = Infinity) {
    this.limit = Math.min((maxBytes - PACKING_BYTES) / 3, PACK_BYTES);
  }

  /** Returns false if there is no room for the item, or it is not one to pack. */
  add({ content, meta }: Item): boolean {
    if (meta !== undefined || content instanceof Stored) return false;
    const { length } = content;
    if (length * 3 >= this.limit || this.size + length > this.limit) return false;
    this.contents.push(content);
    this.size += length + PACKING_BYTES;
    return true;
  }

  /** Those that have been added since the last time, if any. */
  take(): PackedItems | undefined {
    const { contents } = this;
    if (contents.length === 0) return undefined;
    [this.contents, this.size] = [[], 0];
    return PackedItems.of(contents);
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
