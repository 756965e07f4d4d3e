/*
 * What is being sorted lies in buffers, in one form for memory and for disk, so that no item needs an
 * object. An entry is a head of four lengths and then a body. The body starts with the key, and ends
 * with the item and the JSON of its source. The key may overlap the item.
 */

const [BODY, KEY, ITEM, SOURCE] = [0, 4, 8, 12];
export const HEAD = 16;
/** Below this, a loop copies faster than a call of Node's own. */
const SHORT_COPY = 256;

/** A buffer that grows, with the means to copy short stretches into it quickly. */
export class Bytes {
  view: DataView;
  /** How much of it is in use. */
  end: number;

  constructor(public buffer: Buffer = Buffer.alloc(0)) {
    this.view = viewOf(buffer);
    this.end = buffer.length;
  }

  static withRoom(size: number): Bytes {
    const bytes = new Bytes(Buffer.allocUnsafe(size));
    bytes.end = 0;
    return bytes;
  }

  get used(): Buffer {
    return this.buffer.subarray(0, this.end);
  }

  /** Makes room for this many more. */
  reserve(length: number): void {
    if (this.end + length <= this.buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.end + length + HEAD, 2 * this.buffer.length));
    this.buffer.copy(larger, 0, 0, this.end);
    [this.buffer, this.view] = [larger, viewOf(larger)];
  }

  addByte(byte: number): void {
    this.reserve(1);
    this.buffer[this.end++] = byte;
  }

  addText(text: string): void {
    this.reserve(text.length > SHORT_COPY ? Buffer.byteLength(text) : 3 * text.length);
    const { buffer, end } = this;
    let at = 0;
    for (let code; at < text.length && at < SHORT_COPY && (code = text.charCodeAt(at)) < 128; at++)
      buffer[end + at] = code;
    this.end += at === text.length ? at : buffer.write(text, end);
  }

  add(from: Bytes, start: number, length: number): void {
    this.reserve(length);
    const { view, buffer, end } = this;
    this.end += length;
    if (length > SHORT_COPY) return void from.buffer.copy(buffer, end, start, start + length);
    const { view: theirView, buffer: theirs } = from;
    let at = 0;
    for (; at + 4 <= length; at += 4)
      view.setInt32(end + at, theirView.getInt32(start + at, true), true);
    for (; at < length; at++) buffer[end + at] = theirs[start + at]!;
  }
}

function viewOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}

/** Leaves room for a head, and returns the entry's place. */
export function beginEntry(bytes: Bytes): number {
  bytes.reserve(HEAD);
  return (bytes.end += HEAD) - HEAD;
}

/** Fills in the head, once the body has been added. */
export function endEntry(
  { view, end }: Bytes,
  entry: number,
  key: number,
  item: number,
  source: number,
): void {
  view.setUint32(entry + BODY, end - entry - HEAD, true);
  view.setUint32(entry + KEY, key, true);
  view.setUint32(entry + ITEM, item, true);
  view.setUint32(entry + SOURCE, source, true);
}

export const entryLength = ({ view }: Bytes, entry: number): number =>
  HEAD + view.getUint32(entry + BODY, true);
export const keyLength = ({ view }: Bytes, entry: number): number =>
  view.getUint32(entry + KEY, true);
export const itemLength = ({ view }: Bytes, entry: number): number =>
  view.getUint32(entry + ITEM, true);
export const sourceLength = ({ view }: Bytes, entry: number): number =>
  view.getUint32(entry + SOURCE, true);

/** Orders two entries by the bytes of their keys, of which the first `same` are known to be equal. */
export function compareKeys(one: Bytes, a: number, other: Bytes, b: number, same = 0): number {
  const lengthA = keyLength(one, a);
  const lengthB = keyLength(other, b);
  const shared = HEAD + Math.min(lengthA, lengthB);
  let at = HEAD + same;
  while (at + 4 <= shared && one.view.getInt32(a + at, true) === other.view.getInt32(b + at, true))
    at += 4;
  for (; at < shared; at++) {
    const difference = one.buffer[a + at]! - other.buffer[b + at]!;
    if (difference !== 0) return difference;
  }
  return lengthA - lengthB;
}
