import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';

import { onDisk } from '../../../io/paths.js';
import { utf16Of } from '../../../values/text-start.js';
import { decodeUtf8 } from '../../../values/utf8.js';

const SNIFFED_BYTES = 4096;
// eslint-disable-next-line no-control-regex -- no text has these
const BINARY = /[\0-\x06\x10-\x19]/g;

/**
 * Reads a text from any place. What it gives is raw: a character for each byte, or for each two of
 * UTF-16, so that a place in it is a place in the file. Only what is shown is decoded.
 */
export class TextFileReader {
  private constructor(
    private readonly path: string,
    private readonly utf16: string | undefined,
    private readonly bomBytes: number,
    /** In raw characters. */
    readonly length: number,
  ) {}

  /** Undefined if it is not text. */
  static async open(path: string, size: number): Promise<TextFileReader | undefined> {
    const start = await bytesAt(path, 0, SNIFFED_BYTES);
    const utf16 = utf16Of(start);
    if (utf16) return new TextFileReader(path, utf16, 2, Math.floor(size / 2) - 1);
    const raw = start.toString('latin1');
    // A log with a stray control character is still text.
    if (raw.startsWith('%PDF-') || /\0\0|^\0/.test(raw)) return undefined;
    if ((raw.match(BINARY)?.length ?? 0) > raw.length / 50) return undefined;
    const bomBytes = raw.startsWith('\xef\xbb\xbf') ? 3 : 0;
    return new TextFileReader(path, undefined, bomBytes, size - bomBytes);
  }

  async raw(start: number, length: number): Promise<string> {
    const [width, count] = [this.utf16 ? 2 : 1, Math.min(length, this.length - start)];
    if (count <= 0) return '';
    const bytes = await bytesAt(this.path, this.bomBytes + width * start, width * count);
    if (this.utf16 === undefined) return bytes.toString('latin1');
    const pairs = bytes.subarray(0, bytes.length & ~1);
    return (this.utf16 === 'utf-16be' ? pairs.swap16() : pairs).toString('utf16le');
  }

  /** Whether a cut before this raw character would be inside a real one. */
  continuesCharacter(code: number): boolean {
    return this.utf16 ? code >> 10 === 0xdc00 >> 10 : code >> 6 === 0b10;
  }

  /** What is not UTF-8 is most often from a spreadsheet on Windows. */
  async decoder(): Promise<(raw: string) => string> {
    if (this.utf16) return (raw) => raw.toWellFormed();
    const { TextDecoder } = await import('@exodus/bytes/encoding.js');
    const windows = new TextDecoder('windows-1252');
    return (raw) => {
      const bytes = Buffer.from(raw, 'latin1');
      return decodeUtf8(bytes) ?? windows.decode(bytes);
    };
  }
}

function bytesAt(path: string, start: number, length: number): Promise<Buffer> {
  const range = { start, end: start + length - 1, highWaterMark: length };
  return buffer(createReadStream(onDisk(path), range));
}
