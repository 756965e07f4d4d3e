import { type Block, type Call, cap, type Consumer, ItemBatch } from 'capdag/sdk';

/** By UTF-16 unit: 0 until it has been looked at. `\s` includes the BOM, but not U+0085. */
const kinds = new Uint8Array(1 << 16);
const [SPACE, OTHER] = [1, 2];

function isSpace(unit: number): boolean {
  return (kinds[unit] ||= /[\s\u0085]/.test(String.fromCharCode(unit)) ? SPACE : OTHER) === SPACE;
}

/** The words of a text, which become strings only if a step asks for those. */
export class Words implements Block {
  readonly length: number;

  private constructor(
    readonly text: string,
    /** The start and the end of each. */
    readonly bounds: readonly number[],
    readonly size: number,
  ) {
    this.length = bounds.length / 2;
  }

  /** Those that end by this position. */
  static of(text: string, end = text.length): Words {
    const bounds: number[] = [];
    let size = 0;
    for (let at = 0; at < end; at++) {
      const start = at;
      while (at < end && !isSpace(text.charCodeAt(at))) at++;
      if (at > start) bounds.push(start, at);
      size += at - start;
    }
    return new Words(text, bounds, size);
  }

  texts(): string[] {
    const { text, bounds } = this;
    const texts = new Array<string>(this.length);
    for (let at = 0; at < texts.length; at++)
      texts[at] = text.slice(bounds[2 * at], bounds[2 * at + 1]);
    return texts;
  }

  pick(positions: readonly number[]): Words {
    const bounds: number[] = [];
    let size = 0;
    for (const at of positions) {
      bounds.push(this.bounds[2 * at]!, this.bounds[2 * at + 1]!);
      size += this.bounds[2 * at + 1]! - this.bounds[2 * at]!;
    }
    return new Words(this.text, bounds, size);
  }
}

/** The words of a longer piece would take many times its memory. */
const MAX_PIECE = 1 << 16;

class WordSplitter implements Consumer<string> {
  private unfinished = '';

  constructor(private readonly call: Call) {}

  item(piece: string): Promise<void> | undefined {
    if (piece.length > MAX_PIECE) return this.inParts(piece);
    let end = piece.length;
    while (end > 0 && !isSpace(piece.charCodeAt(end - 1))) end--;
    const before = this.unfinished;
    this.unfinished = end === 0 ? before + piece : piece.slice(end);
    if (end === 0) return undefined;
    return this.call.emit(ItemBatch.ofBlock(Words.of(before + piece, before.length + end)));
  }

  end(): Promise<void> | undefined {
    return this.unfinished === '' ? undefined : this.call.emit(this.unfinished);
  }

  private async inParts(piece: string): Promise<void> {
    for (let at = 0; at < piece.length; at += MAX_PIECE)
      await this.item(piece.slice(at, at + MAX_PIECE));
  }
}

export const words = cap({
  description: 'Splits a text at white space.',
  in: { streaming: true },
  out: { sequence: true, streaming: true },
  start: (_, call) => new WordSplitter(call),
  whole: (text) => Words.of(text).texts(),
});
