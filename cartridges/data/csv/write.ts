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
const FORMULA_SIGNS = '=+\\-@＝＋－＠';
const FORMULA = new RegExp(`^\\s*(?=[${FORMULA_SIGNS}])(?!(${HARMLESS.join('|')})$)`, 'iu');

/** Some spreadsheets split at semicolons and tabs. */
const NEEDS_QUOTES = /[,;\t\r\n"\ufeff]|^ | $/;
/** Most cells match neither that nor the start of a formula, and one search shows it. */
const NEEDS_CARE = new RegExp(`${NEEDS_QUOTES.source}|^[\\s${FORMULA_SIGNS}]`);

/** A cell as it is written in a table of several columns. */
export function csvCell(cell: string, exact: boolean): string {
  if (!NEEDS_CARE.test(cell)) return cell;
  if (!exact && FORMULA.test(cell)) return quoted(`'${cell}`);
  return NEEDS_QUOTES.test(cell) ? quoted(cell) : cell;
}

/** Lines of `width` such cells, as they must be in a table that has `columns` in the end. */
export function widened(lines: string, width: number, columns: number): string {
  if (columns === 1) {
    // One column shows no commas, so a reader may split it at bars, and takes a blank line for no row.
    return lines.replace(/"[^"]*"|(?<=^|\n)[^\n]*(?=\n)/g, (part) =>
      !part.startsWith('"') && /\||^\s*$/.test(part) ? quoted(part) : part,
    );
  }
  if (width === columns) return lines;
  const end = `${','.repeat(columns - Math.max(width, 1))}\n`;
  return lines.replace(/"[^"]*"|\n/g, (part) => (part === '\n' ? end : part));
}

function quoted(cell: string): string {
  return `"${cell.replaceAll('"', '""')}"`;
}
