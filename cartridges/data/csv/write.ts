import Papa from 'papaparse';

/** What starts like a formula, and yet can compute or call nothing. */
const HARMLESS = [
  /[=+\-@＝＋－＠]|[+-]+/,
  // A signed number, perhaps with a currency or a unit.
  /[+-]\p{Sc}? ?[.,]?\d[\d.,'’\p{Zs}]*(e[+-]?\d+|[%\p{Sc}]|°?\p{L}+)?/u,
  // A phone number.
  /\+(?=(\D*\d){5})[\d(][\d ()./-]*((x|ext\.?) ?\d+)?/,
  // A name or a mention. A call needs brackets, and a link to another program a bar.
  /@[\p{L}\p{N}_][^([|=+*&^]*/u,
].map(({ source }) => source);
const FORMULA = new RegExp(`^\\s*(?=[=+\\-@＝＋－＠])(?!(${HARMLESS.join('|')})$)`, 'iu');

/** Rows as lines of `width` cells. A row may be short, or have holes. */
export function csvLines(
  rows: readonly (readonly string[])[],
  width: number,
  exact: boolean,
): string {
  const blanks = Array<string>(width).fill('');
  const padded = rows.map((row) => blanks.map((_, at) => row[at] ?? ''));
  // Some spreadsheets split at semicolons and tabs. One column shows no commas, so a reader may
  // split it at bars, and takes a blank line for no row.
  const needsQuotes = width === 1 ? /[;\t|]|^\s*$/ : /[;\t]/;
  const quotes = (cell: string): boolean => needsQuotes.test(cell);
  return `${Papa.unparse(padded, { newline: '\n', escapeFormulae: !exact && FORMULA, quotes })}\n`;
}
