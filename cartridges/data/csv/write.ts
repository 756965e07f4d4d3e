import Papa from 'papaparse';

/** What a spreadsheet would evaluate. A plain negative number is just that. */
const FORMULA = /^(?!-(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r])/i;

/** Rows as lines of `width` cells. A row may be short, or have holes. */
export function csvLines(rows: readonly (readonly string[])[], width: number): string {
  const blanks = Array<string>(width).fill('');
  const padded = rows.map((row) => blanks.map((_, at) => row[at] ?? ''));
  // Some spreadsheets split at semicolons and tabs, and an empty line is no row to any.
  const quotes = (cell: string): boolean => /[;\t]/.test(cell) || (width === 1 && cell === '');
  return `${Papa.unparse(padded, { newline: '\n', escapeFormulae: FORMULA, quotes })}\n`;
}
