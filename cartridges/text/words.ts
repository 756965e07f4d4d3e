import { type ItemBlock, type Call, cap, type Consumer, ItemBatch } from 'capdag/sdk';

/** By UTF-16 unit: 1 for white space, which here includes the BOM. */
const SPACES = new Uint8Array(1 << 16).fill(1, 0x2000, 0x200b);
for (const space of '\t\n\v\f\r \u0085\u00a0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff')
  SPACES[space.charCodeAt(0)] = 1;

/** The words of a longer piece would take many times its memory. */
const MAX_PIECE = 1 << 16;
const found = new Int32Array(MAX_PIECE + 4);

/** The start and the end of each word, until the next call. Only the first may make `text` longer than a piece. */
function boundsIn(text: string, end: number): Int32Array {
  let count = 0;
  // With no branch for the processor to guess, this takes half the time.
  for (let at = 0, wasSpace = 1; at < end; at++) {
    const isSpace = SPACES[text.charCodeAt(at)]!;
    found[count] = at;
    count += isSpace ^ wasSpace;
    wasSpace = isSpace;
  }
  found[count] = end;
  return found.subarray(0, count + (count & 1));
}

/** The words of a text, which become strings only if a step asks for those. */
export class Words implements ItemBlock {
  readonly length: number;
  readonly size: number;

  constructor(
    readonly text: string,
    /** The start and the end of each. */
    readonly bounds: Int32Array,
  ) {
    let size = 0;
    for (let at = 0; at < bounds.length; at += 2) size += bounds[at + 1]! - bounds[at]!;
    [this.length, this.size] = [bounds.length / 2, size];
  }

  texts(): string[] {
    const { text, bounds } = this;
    const texts = new Array<string>(this.length);
    for (let at = 0; at < texts.length; at++)
      texts[at] = text.slice(bounds[2 * at], bounds[2 * at + 1]);
    return texts;
  }

  pick(positions: readonly number[]): Words {
    const bounds = new Int32Array(2 * positions.length);
    positions.forEach((position, at) => {
      bounds[2 * at] = this.bounds[2 * position]!;
      bounds[2 * at + 1] = this.bounds[2 * position + 1]!;
    });
    return new Words(this.text, bounds);
  }
}

class WordSplitter implements Consumer<string> {
  private unfinished = '';

  constructor(private readonly call: Call) {}

  item(piece: string): Promise<void> | undefined {
    if (piece.length > MAX_PIECE) return this.inParts(piece);
    let end = piece.length;
    while (end > 0 && !SPACES[piece.charCodeAt(end - 1)]) end--;
    const before = this.unfinished;
    this.unfinished = end === 0 ? before + piece : piece.slice(end);
    if (end === 0) return undefined;
    const text = before + piece;
    const words = new Words(text, boundsIn(text, before.length + end).slice());
    return this.call.emit(ItemBatch.ofBlock(words));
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
  whole: (text) => new Words(text, boundsIn(text, text.length)).texts(),
});
