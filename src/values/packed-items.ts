import { Stored } from './disk.js';
import { type TextOrItem, toBuffer } from './item.js';
import { DECODED_AT_ONCE, decodeUtf8, encodeUtf8 } from './utf8.js';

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

  constructor(
    readonly body: Buffer,
    /**
     * Where each item starts, and where the last one ends. A slice shares it, or cutting items off one
     * by one would take quadratic time, so `body` begins at its first entry.
     */
    readonly starts: Uint32Array,
    private knownPayload?: Buffer,
  ) {
    this.length = starts.length - 1;
  }

  /** Converts all the strings to bytes at once, since each conversion has a high fixed cost. */
  static of(contents: readonly (string | Buffer)[]): PackedItems {
    const text = areTexts(contents) ? contents.concat('').join('\n') : undefined;
    const body =
      text === undefined
        ? Buffer.concat(contents.flatMap((each) => [toBuffer(each), LINE_END]))
        : encodeUtf8(text);
    const isAllAscii = body.length === text?.length;
    const lines = isAllAscii || text === undefined ? undefined : PackedItems.ofLines(body);
    if (lines?.length === contents.length) return lines;
    const starts = new Uint32Array(contents.length + 1);
    for (let at = 0; at < contents.length; at++) {
      const each = contents[at]!;
      starts[at + 1] = starts[at]! + (isAllAscii ? each.length : Buffer.byteLength(each)) + 1;
    }
    return new PackedItems(body, starts);
  }

  /** `lines` ends with LF. */
  static ofLines(lines: Buffer): PackedItems {
    let starts = new Uint32Array(2 + (lines.length >> 5));
    let count = 0;
    for (let start = 0; start < lines.length; starts[++count] = start) {
      start = lines.indexOf(LF, start) + 1 || lines.length;
      if (count + 1 < starts.length) continue;
      const full = starts;
      (starts = new Uint32Array(4 * full.length)).set(full);
    }
    return new PackedItems(lines, starts.subarray(0, count + 1));
  }

  /** The inverse of `payload`. Nothing if the sizes do not add up. */
  static fromPayload(payload: Buffer, length: number): PackedItems | undefined {
    if (payload.length < length * PACKING_BYTES) return undefined;
    const body = payload.subarray(0, payload.length - length * SIZE_BYTES);
    const sizes = tableIn(payload, length);
    const starts = new Uint32Array(length + 1);
    let end = 0;
    for (let at = 0; at < length; at++) {
      starts[at + 1] = end += sizes.getUint32(at * SIZE_BYTES) + 1;
      if (body[end - 1] !== LF) return undefined;
    }
    return end === body.length ? new PackedItems(body, starts, payload) : undefined;
  }

  /** It is a copy, which keeps no larger buffer alive. */
  static concat(parts: readonly PackedItems[]): PackedItems {
    const starts = new Uint32Array(parts.reduce((sum, { length }) => sum + length, 1));
    let count = 0;
    for (const { starts: own } of parts) {
      const shift = starts[count]! - own[0]!;
      for (let at = 1; at < own.length; at++) starts[++count] = own[at]! + shift;
    }
    const packed = PackedItems.withRoomFor(starts);
    let written = 0;
    for (const { body } of parts) written += body.copy(packed.body, written);
    return packed;
  }

  /** The table's place is right behind the body, so that `payload` copies nothing. */
  private static withRoomFor(starts: Uint32Array): PackedItems {
    const [length, bodyBytes] = [starts.length - 1, starts.at(-1)! - starts[0]!];
    const payload = Buffer.allocUnsafe(bodyBytes + length * SIZE_BYTES);
    const sizes = tableIn(payload, length);
    for (let at = 0; at < length; at++)
      sizes.setUint32(at * SIZE_BYTES, starts[at + 1]! - starts[at]! - 1);
    return new PackedItems(payload.subarray(0, bodyBytes), starts, payload);
  }

  get size(): number {
    return this.body.length - this.length;
  }

  /** The body and then the table. */
  get payload(): Buffer {
    if (this.knownPayload !== undefined) return this.knownPayload;
    const copy = PackedItems.withRoomFor(this.starts);
    this.body.copy(copy.body);
    return copy.payload;
  }

  /** Whether `body` has a line for each item: none ends with a line end of its own. */
  get areLines(): boolean {
    const { body, starts } = this;
    for (let at = 0, first = starts[0]!; at < this.length; at++) {
      const end = starts[at + 1]! - 1;
      if (end > starts[at]! && body[end - first - 1] === LF) return false;
    }
    return true;
  }

  at(position: number): Buffer {
    return this.body.subarray(this.startOf(position), this.startOf(position + 1) - 1);
  }

  /** Nothing unless all of them are UTF-8. */
  texts(): string[] | undefined {
    const texts = new Array<string>(this.length);
    for (let from = 0, to; from < this.length; from = to) {
      to = Math.max(from + 1, this.endWithin(from, DECODED_AT_ONCE));
      if (!this.decode(from, to, texts)) return undefined;
    }
    return texts;
  }

  /** The positions of the items that hold this text. None is decoded. */
  positionsWith(text: string): number[] {
    const { body, starts } = this;
    const wanted = Buffer.from(text);
    const positions: number[] = [];
    const first = starts[0]!;
    for (let at = 0, found; at < this.length; at++) {
      if ((found = body.indexOf(wanted, starts[at]! - first)) < 0) break;
      while (starts[at + 1]! - first <= found) at++;
      if (found + wanted.length < starts[at + 1]! - first) positions.push(at);
    }
    return positions;
  }

  slice(from: number, to: number): PackedItems {
    return new PackedItems(
      this.body.subarray(this.startOf(from), this.startOf(to)),
      this.starts.subarray(from, to + 1),
    );
  }

  /** It is a copy. */
  pick(positions: readonly number[]): PackedItems {
    const starts = new Uint32Array(positions.length + 1);
    for (let at = 0; at < positions.length; at++)
      starts[at + 1] =
        starts[at]! + this.starts[positions[at]! + 1]! - this.starts[positions[at]!]!;
    const picked = PackedItems.withRoomFor(starts);
    const { buffer, byteOffset } = this.body;
    for (let at = 0, first = 0; at < positions.length; at++) {
      if (positions[at + 1] === positions[at]! + 1) continue;
      const from = byteOffset + this.startOf(positions[first]!);
      picked.body.set(
        new Uint8Array(buffer, from, starts[at + 1]! - starts[first]!),
        starts[first],
      );
      first = at + 1;
    }
    return picked;
  }

  /** The end of the range that starts at `from` and fits a payload of this size. */
  endWithin(from: number, bytes: number): number {
    const { starts } = this;
    let [fits, fitsNot] = [from, this.length + 1];
    while (fitsNot - fits > 1) {
      const end = (fits + fitsNot) >>> 1;
      if (starts[end]! - starts[from]! + (end - from) * SIZE_BYTES <= bytes) fits = end;
      else fitsNot = end;
    }
    return fits;
  }

  private decode(from: number, to: number, texts: string[]): boolean {
    const { starts } = this;
    const bytes = this.body.subarray(this.startOf(from), this.startOf(to));
    const text = decodeUtf8(bytes);
    if (text === undefined) return false;
    const isAllAscii = text.length === bytes.length;
    let start = 0;
    for (let at = from; at < to; at++) {
      const end = isAllAscii ? starts[at + 1]! - starts[from]! - 1 : text.indexOf('\n', start);
      texts[at] = text.slice(start, end);
      start = end + 1;
    }
    // Some text is left if an item has a line end of its own.
    if (start < text.length) for (let at = from; at < to; at++) texts[at] = this.at(at).toString();
    return true;
  }

  private startOf(position: number): number {
    return this.starts[position]! - this.starts[0]!;
  }
}

const LINE_END = Buffer.of(LF);

function tableIn({ buffer, byteOffset, length: bytes }: Buffer, length: number): DataView {
  return new DataView(buffer, byteOffset + bytes - length * SIZE_BYTES, length * SIZE_BYTES);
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
  add(item: TextOrItem): boolean {
    const content = typeof item === 'string' ? item : item.meta ? undefined : item.content;
    if (content === undefined || content instanceof Stored) return false;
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

function areTexts(contents: readonly (string | Buffer)[]): contents is readonly string[] {
  for (let at = 0; at < contents.length; at++) if (typeof contents[at] !== 'string') return false;
  return true;
}
