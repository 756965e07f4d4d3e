import { quote } from '../../common/strings.js';
import { notCsv } from './reader.js';
import { type CsvRow, isFilled } from './row.js';

export type SubheaderChoice = 'drop' | 'keep';

/** A single letter is missing here, since `M` or `A` often stands for a value that is missing. */
const UNITS = [
  '[kmµμun][gmslAVW]|[cd][ml]|[mµμd]L|[kMG]?(Hz|Pa|Wh)|hPa|[MG]W|k[JN]|[kKMGT]i?B|m?(bar|mol)|mmHg',
  'k?cal|ha|ft|lbs?|oz|psi|mph|rpm|bpm|pp[mb]|dB|sec|min|hrs?|days|years|pcs|deg[CF]?|°[CF]?|℃',
  '%|‰|[$€£¥]|USD|EUR|GBP|CHF|JPY|[kcm]?m\\^?[23²³]|[gmslLAVW](?=/)',
].join('|');
/** These also mark values that are missing: not significant, not measured, not given and so on. */
const MISSING = /^n[a-z]$/i;
const CURRENCY = /^([$€£¥]|[A-Z]{3})$/;
/** Such as `kg`, `(mm)`, `[m/s]` or `(V)`. */
const UNIT = new RegExp(
  `^([([]?(${UNITS})(/\\p{L}+\\^?[23²³]?)*[)\\]]?|[([][gmslVWK][)\\]])$`,
  'u',
);
/** What a row of units may have in a column that has no well-known unit. */
const NO_UNIT = /^(-*|[([].*[)\]]|n?[gmshlLtAVWKN]|[dmyhs]{2,4}([-./: ][dmyhs]{2,4})+)$/i;
const NUMBER = /^[-+]?[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?$/i;
const YEAR = /^(19|20)\d\d$/;
/** How many further rows must show that a column holds numbers. */
const ROWS_BELOW = 2;

/**
 * Finds a row of units, or the second row of a header, right below the header. It holds the first row
 * back only if that has the look of one, so an ordinary feed never waits.
 */
export class SubheaderFilter {
  /** Set if `subheader="drop"` has kept a row that may be no data. */
  warning: string | undefined;
  private held: CsvRow[] = [];
  private isSettled: boolean;

  constructor(
    private readonly header: CsvRow,
    private readonly choice: SubheaderChoice | undefined,
  ) {
    this.isSettled = choice === 'keep';
  }

  /** The rows that are known to be data. */
  push(rows: CsvRow[], isLast: boolean): CsvRow[] {
    if (this.isSettled) return rows;
    const all = (this.held = this.held.concat(rows));
    const [first] = all;
    if (first === undefined) return all;
    const cells = trimmed(first);
    const below = all.slice(1, 1 + ROWS_BELOW).map(trimmed);
    const [units, names] = [unitsIn(cells, below[0]), lowerNamesIn(cells, trimmed(this.header))];
    if (units.length + names.length > 0 && below.length < ROWS_BELOW && !isLast) return [];
    [this.held, this.isSettled] = [[], true];
    const isAboveNumbers = (column: number): boolean => {
      const values = below.map((row) => row[column] ?? '').filter(isFilled);
      if (YEAR.test(cells[column]!) && values.some((value) => YEAR.test(value))) return false;
      const numbers = values.filter((value) => NUMBER.test(value));
      // Where such a row is expected, one number is enough, even beside a mark such as `NA`.
      if (this.choice === 'drop') return numbers.length > 0;
      return numbers.length > 0 && numbers.length === values.length;
    };
    const unit = units.find(isAboveNumbers);
    const hasNames = names.length > 0 && names.every(isAboveNumbers);
    const rename = `skip=${first.line} with columns="a,b,…"`;
    if (this.choice === 'drop') {
      if (unit !== undefined || hasNames) return all.slice(1);
      if (!cells.some((cell) => NUMBER.test(cell)))
        this.warning = `line ${first.line} is read as data, since it is not clearly a row of units; to leave it out, give ${rename}`;
      return all;
    }
    const keep = 'subheader="keep" if it is data';
    if (unit !== undefined)
      throw notCsv(
        `line ${first.line} looks like a row of units: it has ${quote(cells[unit]!)} above numbers`,
        `give subheader="drop" to leave it out, or ${keep}`,
      );
    if (hasNames)
      throw notCsv(
        `line ${first.line} looks like a second row of the header, since it tells apart columns that share a name`,
        `give skip=${first.line - 1} to take the names from that row, ${rename} to name them yourself, or ${keep}`,
      );
    return all;
  }
}

function trimmed({ cells }: CsvRow): string[] {
  return cells.map((cell) => cell.trim());
}

/** The columns with a unit, unless the row may be data, as `currency,EUR` in a table of settings is. */
function unitsIn(cells: readonly string[], next: readonly string[] | undefined): number[] {
  if (cells.every((cell) => /^-{3,}$/.test(cell))) return [...cells.keys()];
  if (cells.some((cell) => NUMBER.test(cell))) return [];
  const isUnit = (cell: string): boolean => UNIT.test(cell) && !MISSING.test(cell);
  // A first letter is a unit above numbers, and otherwise names a record, as a size or a grade does.
  const hasLabel =
    cells.some((cell) => !UNIT.test(cell) && !NO_UNIT.test(cell)) ||
    (/^[a-z]$/i.test(cells[0]!) && next !== undefined && !NUMBER.test(next[0]!));
  const kinds = new Set(cells.filter((cell) => isUnit(cell) && !CURRENCY.test(cell)));
  return hasLabel && kinds.size < 2 ? [] : [...cells.keys()].filter((at) => isUnit(cells[at]!));
}

/**
 * The columns of which the row may give the lower names. A spreadsheet saves a name that spans
 * columns once, with empty cells after it, and other programs repeat it.
 */
function lowerNamesIn(cells: readonly string[], header: readonly string[]): number[] {
  // One name alone is a title.
  if (header.filter(isFilled).length < 2) return [];
  // A first cell of its own below a name of its own is that of a record.
  const [corner, second] = header;
  if (cells[0] && corner && cells[0] !== corner && second && second !== corner) return [];
  const isName = (cell = ''): boolean =>
    NUMBER.test(cell) ? cells[0] === '' && YEAR.test(cell) : /[\p{L}%]/u.test(cell);
  if (cells.some((cell) => NUMBER.test(cell) && !isName(cell))) return [];
  const spanned = [...header.keys()].filter(
    (at) => at > 0 && (header[at] === '' || header[at] === header[at - 1]) && cells[at],
  );
  const differ = (at: number): boolean =>
    isName(cells[at]) && isName(cells[at - 1]) && cells[at] !== cells[at - 1];
  return spanned.every(differ) ? spanned : [];
}
