import { isAscii, isUtf8, transcode } from 'node:buffer';

/*
 * V8 converts UTF-8 a character at a time once it has met one that is not ASCII. `transcode` uses
 * vector instructions, and is up to twenty times as fast, but costs more for each call.
 */
const WORTH_TRANSCODING = 512;

/** V8 gives a string of over 128 KiB pages of its own, which costs more than decoding it. */
export const DECODED_AT_ONCE = 56 * 1024;

/** The text, or nothing if the bytes are not UTF-8. A BOM is kept. */
export function decodeUtf8(bytes: Buffer): string | undefined {
  if (isAscii(bytes)) return bytes.toString('latin1');
  if (!isUtf8(bytes)) return undefined;
  return isWorthTranscoding(bytes.length)
    ? transcode(bytes, 'utf8', 'utf16le').toString('utf16le')
    : bytes.toString();
}

export function encodeUtf8(text: string): Buffer {
  return isWorthTranscoding(text.length) && WIDE.test(text) && text.isWellFormed()
    ? transcode(Buffer.from(text, 'utf16le'), 'utf16le', 'utf8')
    : Buffer.from(text);
}

/** V8 answers at once for a string that it stores with one byte for each character. */
const WIDE = /[^\0-\xff]/;

/** The copy in between would add to the memory that a very long text takes. */
function isWorthTranscoding(length: number): boolean {
  return length >= WORTH_TRANSCODING && length <= 1 << 22;
}

/** Decodes a text whose pieces may end inside a character. */
export class Utf8Decoder {
  private rest: Buffer | undefined;

  /** Whether the text so far ends between two characters. */
  get isComplete(): boolean {
    return this.rest === undefined;
  }

  /** The characters that this piece completes, or nothing if the bytes are not UTF-8. */
  push(piece: Buffer): string | undefined {
    const bytes = this.rest ? Buffer.concat([this.rest, piece]) : piece;
    const end = endOfWholeCharacters(bytes);
    this.rest = end < bytes.length ? bytes.subarray(end) : undefined;
    return decodeUtf8(this.rest ? bytes.subarray(0, end) : bytes);
  }
}

function endOfWholeCharacters(bytes: Buffer): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    // The leading ones of a byte give its character's length, or are one if it continues another.
    const ones = Math.clz32(~(bytes[bytes.length - back]! << 24));
    if (ones !== 1) return ones > back && ones <= 4 ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}
