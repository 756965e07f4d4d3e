import { Stored } from '../../values/disk.js';
import type { Item } from '../../values/item.js';

const [TAB, LF, CR, SPACE, QUOTE, BACKSLASH] = Buffer.from('\t\n\r "\\');
const [OPENERS, CLOSERS] = [new Set(Buffer.from('[{')), new Set(Buffer.from(']}'))];
const BOM = Buffer.from('\ufeff');

/** Whether this JSON is known to be fit for JSON Lines as it is. */
export function isOneLine({ content }: Item): boolean {
  if (content instanceof Stored) return false;
  const text = typeof content === 'string' ? content : content.toString('latin1');
  return /^[!-~][^\r\n]*\n?$/.test(text);
}

/**
 * An item's JSON without a BOM, empty lines, or the line breaks inside its values. It is not parsed, so
 * that every digit stays, and an item of several values keeps a line for each.
 */
export function* onOneLine(item: Item): Generator<Buffer> {
  let [depth, inString, isEscaped] = [0, false, false];
  let [atStart, isIndent, hasContent] = [true, true, false];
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
      const endsLine = byte === LF && depth <= 0 && hasContent;
      isIndent =
        !inString && (byte === CR || byte === LF || (isIndent && (byte === SPACE || byte === TAB)));
      if (endsLine || !isIndent) {
        kept[size++] = byte;
        hasContent = !endsLine;
      }
    }
    atStart = false;
    yield kept.subarray(0, size);
  }
}
