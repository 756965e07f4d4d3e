import { isUtf8 } from 'node:buffer';

import { MediaUrn } from '../../caps/media-urn.js';
import { Stored } from '../../values/disk.js';
import { ItemBatch } from '../../values/item-batch.js';
import { type Item, toBuffer } from '../../values/item.js';
import { joinContents, WORTH_SENDING_ALONE } from '../../values/join.js';
import { isOneLine, onOneLine } from './json-line.js';

export type Terminator = '\n' | '\0';

const LF = 10;
const NEWLINE = Buffer.of(LF);

/**
 * A batch as few pieces of bytes. With a terminator, each item is followed by it; one that ends in
 * a newline gets no second.
 */
export function* encode(items: ItemBatch, terminator?: Terminator): Generator<Buffer, void> {
  const lines = terminator === '\n' ? items.asLines() : undefined;
  if (lines !== undefined) {
    yield lines;
    return;
  }
  let small: (string | Buffer)[] = [];
  let text = '';
  for (const item of items) {
    const { content } = item;
    let last: number | undefined;
    if (typeof content === 'string') {
      text += content;
      last = content.charCodeAt(content.length - 1);
    } else if (content instanceof Stored || content.length >= WORTH_SENDING_ALONE) {
      if (text !== '' || small.length > 0) yield joinContents([...small, text]).bytes;
      [small, text] = [[], ''];
      for (const piece of item.pieces()) {
        last = piece.at(-1) ?? last;
        yield piece;
      }
    } else {
      if (text !== '') small.push(text === '\n' ? NEWLINE : text);
      small.push(content);
      [text, last] = ['', content[content.length - 1]];
    }
    if (terminator === '\0' || (terminator === '\n' && last !== LF)) text += terminator;
  }
  if (small.length > 0) yield joinContents([...small, text]).bytes;
  else if (text !== '') yield toBuffer(text);
}

/** Encodes a batch as JSON Lines, putting pretty-printed items on one line. */
export function* encodeJsonLines(items: ItemBatch): Generator<Buffer, void> {
  if (items.items.every(isOneLine)) return yield* encode(items, '\n');
  for (const item of items) {
    let last: number | undefined;
    for (const piece of onOneLine(item)) {
      last = piece.at(-1) ?? last;
      yield piece;
    }
    if (last !== LF) yield NEWLINE;
  }
}

/** Encodes what a command printed for each item. No line end is added to nothing, or to what is not text. */
export function* encodePrinted(items: ItemBatch): Generator<Buffer, void> {
  for (const item of items) {
    const isBare = item.roughSize === 0 || looksBinary(item, MediaUrn.TOP);
    yield* encode(ItemBatch.of([item]), isBare ? undefined : '\n');
  }
}

/** Whether a value that starts with this piece would garble a terminal. */
export function looksBinary(first: Item, type: MediaUrn): boolean {
  const [start = Buffer.alloc(0)] = first.pieces();
  if (start.includes(0)) return true;
  // The piece may end inside a character.
  const cuts = [0, 1, 2, 3].filter((cut) => cut === 0 || start.length > 16);
  return !type.has('enc') && !cuts.some((cut) => isUtf8(start.subarray(0, start.length - cut)));
}
