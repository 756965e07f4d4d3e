import { CapError, Utf8Decoder } from 'capdag/sdk';

import { badArgument } from './arguments.js';
import { quote, withoutBom } from './strings.js';

const MARKS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };

/** For any WHATWG label. Node's own tables differ from the standard's, as for euc-kr and big5. */
export async function decoderFor(encoding: string, hint: string): Promise<Decoder> {
  if (encoding === 'utf-8') return new Decoder(hint);
  const library = await import('@exodus/bytes/encoding.js');
  try {
    return new Decoder(hint, new library.TextDecoder(encoding, { fatal: true }));
  } catch {
    const known = 'try utf-8, utf-16le, windows-1252 or shift_jis';
    throw badArgument('encoding', `names no known encoding: ${quote(encoding)}`, known);
  }
}

/** What is needed of a `TextDecoder`. It throws if the bytes are not in its encoding. */
interface PieceDecoder {
  readonly encoding: string;
  decode(bytes: Buffer | undefined, options: { stream: boolean }): string;
}

class FastUtf8Decoder implements PieceDecoder {
  readonly encoding = 'utf-8';
  private readonly decoder = new Utf8Decoder();
  private hasBegun = false;

  decode(bytes: Buffer | undefined, { stream }: { stream: boolean }): string {
    const text = bytes ? this.decoder.push(bytes) : '';
    if (text === undefined || !(stream || this.decoder.isComplete))
      throw new TypeError('not UTF-8');
    if (this.hasBegun) return text;
    this.hasBegun = text !== '';
    return withoutBom(text);
  }
}

/** Turns the pieces of a file into text. A BOM outranks the encoding that was named. */
export class Decoder {
  /** The first bytes, while they may yet turn out to be a BOM. */
  private start: Buffer | undefined = Buffer.alloc(0);

  constructor(
    private readonly hint: string,
    private decoder: PieceDecoder = new FastUtf8Decoder(),
  ) {}

  push(piece: Buffer): string {
    if (this.start === undefined) return this.decode(piece, true);
    const bytes = (this.start = Buffer.concat([this.start, piece]));
    const hex = bytes.toString('hex', 0, 3);
    for (const [mark, encoding] of Object.entries(MARKS)) {
      if (hex.startsWith(mark))
        this.decoder =
          encoding === 'utf-8' ? new FastUtf8Decoder() : new TextDecoder(encoding, { fatal: true });
      else if (mark.startsWith(hex)) return '';
    }
    this.start = undefined;
    return this.decode(bytes, true);
  }

  end(): string {
    return this.decode(this.start, false);
  }

  private decode(bytes: Buffer | undefined, stream: boolean): string {
    try {
      return this.decoder.decode(bytes, { stream });
    } catch {
      const message = `the input is not ${this.decoder.encoding.toUpperCase()} text`;
      throw new CapError(message, { code: 'BAD_ENCODING', hint: this.hint });
    }
  }
}
