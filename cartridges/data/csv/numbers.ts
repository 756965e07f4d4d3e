import { AMBIGUOUS, escaped } from '../../common/json-text.js';
import { type DecimalMark, plainNumber } from '../../common/local-number.js';
import { type Layout, RecordBlock, type RecordRow, valueIn } from '../../common/record-block.js';

/** Makes records of rows, with their numbers in a form that is read rightly. */
export type NumberRewriter = (layout: Layout, rows: readonly RecordRow[]) => RecordBlock;

/** Digits alone need no change. */
const DIGITS = /^(?!\d+$)([\d\p{Zs}+−-][\d\p{Zs}.,'’Ee+-]*|,\d+)$/u;
const THOUSANDS = /^\p{Zs}*[+-]?[1-9]\d{0,2}(?:\.\d{3})+\p{Zs}*$/u;
const POINTED = /^[+-]?\d*\.\d+$/;

/** Nothing if the cells can stay as they are. */
export function numberRewriter(
  decimal: DecimalMark | undefined,
  delimiter: string,
): NumberRewriter | undefined {
  if (decimal !== undefined) {
    return rewriter((cell) => {
      if (!DIGITS.test(cell)) return cell;
      const plain = plainNumber(cell, decimal);
      return plain ?? (decimal === ',' && POINTED.test(cell.trim()) ? undefined : cell);
    });
  }
  // Spreadsheets write semicolons where the comma marks decimals, and so the point thousands.
  if (delimiter !== ';') return undefined;
  return rewriter((cell) =>
    THOUSANDS.test(cell) && plainNumber(cell, ',') !== undefined ? undefined : cell,
  );
}

/** `rewrite` gives nothing for a cell that is ambiguous. Only JSON can say so. */
function rewriter(rewrite: (cell: string) => string | undefined): NumberRewriter {
  return (layout, rows) => {
    const width = layout.places.get(layout.names.at(-1)!)! + 1;
    const rewritten = rows.map((row) => {
      const cells = new Array<string | undefined>(width);
      for (let at = 0; at < width; at++) cells[at] = rewrite(valueIn(row, at));
      return cells;
    });
    if (!rewritten.some((row) => row.includes(undefined)))
      return new RecordBlock(layout, rewritten as string[][]);
    const asJson = rewritten.map((row, at) =>
      row.map((cell, column) =>
        cell === undefined ? `"${valueIn(rows[at]!, column)}"${AMBIGUOUS}` : `"${escaped(cell)}"`,
      ),
    );
    return new RecordBlock(layout.as('json'), asJson);
  };
}
