import { Stored } from '../../stream/disk.js';
import type { Item } from '../../stream/item.js';

const [TAB, LF, CR, SPACE, QUOTE, BACKSLASH] = Buffer.from('\t\n\r "\\');
const [OPENERS, CLOSERS] = [new Set(Buffer.from('[{')), new Set(Buffer.from(']}'))];
const BOM = Buffer.from('\ufeff');

/** Whether this JSON is known to be fit for JSON Lines as it is. */
export function isOneLine({ content }: Item): boolean {
  if (content instanceof Stored) return false;
  const lineEnd = content.indexOf('\n');
  const startsPlainly = content[0] !== '\ufeff' && content[0] !== BOM[0];
  return startsPlainly && (lineEnd < 0 || lineEnd === content.length - 1);
}

/**
 * An item's JSON without a BOM, and without the line breaks inside its values. It is not parsed, so
 * that every digit stays, and an item of several values keeps a line for each.
 */
export function* onOneLine(item: Item): Generator<Buffer> {
  let [depth, inString, isEscaped, isIndent, atStart] = [0, false, false, false, true];
  for (const piece of item.pieces()) {
    const kept = Buffer.allocUnsafe(piece.length);
    const isMarked = atStart && piece.subarray(0, BOM.length).equals(BOM);
    let size = 0;
    for (const byte of isMarked ? piece.subarray(BOM.length) : piece) {
      if (inString) {
        inString = isEscaped || byte !== QUOTE;
        isEscaped = !isEscaped && byte === BACKSLASH;
      } else if (byte === QUOTE) inString = true;
      else if (OPENERS.has(byte)) depth++;
      else if (CLOSERS.has(byte)) depth--;
      const isBreak = byte === CR || (byte === LF && depth > 0);
      isIndent = !inString && (isBreak || (isIndent && (byte === SPACE || byte === TAB)));
      if (!isIndent) kept[size++] = byte;
    }
    atStart = false;
    yield kept.subarray(0, size);
  }
}
