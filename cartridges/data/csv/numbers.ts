import { type DecimalMark, plainNumber } from '../../common/local-number.js';
import { AMBIGUOUS } from '../../common/record.js';

/* These match a whole cell in a row's JSON, since a quote inside a string has a backslash. */
const DIGITS = /:"([\d\p{Zs}+−-][\d\p{Zs}.,'’Ee+-]*|,\d+)"/gu;
const THOUSANDS = /:"(\p{Zs}*[+-]?[1-9]\d{0,2}(?:\.\d{3})+\p{Zs}*)"/gu;
const POINTED = /^[+-]?\d*\.\d+$/;

/** What to do to the JSON of each row for its numbers to be read rightly, if anything. */
export function numberRewriter(
  decimal: DecimalMark | undefined,
  delimiter: string,
): ((json: string) => string) | undefined {
  if (decimal !== undefined) {
    const rewrite = (json: string, cell: string): string => {
      const plain = plainNumber(cell, decimal);
      if (plain !== undefined) return `:"${plain}"`;
      return decimal === ',' && POINTED.test(cell.trim()) ? json + AMBIGUOUS : json;
    };
    return (row) => row.replace(DIGITS, rewrite);
  }
  // Spreadsheets write semicolons where the comma marks decimals, and so the point thousands.
  if (delimiter !== ';') return undefined;
  const flag = (json: string, cell: string): string =>
    plainNumber(cell, ',') === undefined ? json : json + AMBIGUOUS;
  return (row) => row.replace(THOUSANDS, flag);
}
