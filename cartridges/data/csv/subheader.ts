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
/** Such as `kg`, `(mm)`, `[m/s]` or `(V)`. */
const UNIT = new RegExp(
  `^([([]?(${UNITS})(/\\p{L}+\\^?[23²³]?)*[)\\]]?|[([][gmslVWK][)\\]])$`,
  'u',
);
/** What a row of units may have in a column that has no well-known unit. */
const NO_UNIT = /^(-*|[([].*[)\]]|[gmshlLtAVWKN]|[dmyhs]{2,4}([-./: ][dmyhs]{2,4})+)$/i;
const NUMBER = /^[-+]?[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?$/i;
const YEAR = /^(19|20)\d\d$/;
/** How many further rows must show that a column holds numbers. */
const ROWS_BELOW = 2;

/**
 * Finds a row of units, or the second row of a header, right below the header. It holds the first row
 * back only if that has the look of one, so an ordinary feed never waits.
 */
export class SubheaderFilter {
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
    const [units, names] = [unitsIn(cells), lowerNamesIn(cells, trimmed(this.header))];
    const isSuspect = this.choice === undefined && units.length + names.length > 0;
    if (isSuspect && all.length <= ROWS_BELOW && !isLast) return [];
    [this.held, this.isSettled] = [[], true];
    if (this.choice === 'drop') return all.slice(1);
    const below = all.slice(1, 1 + ROWS_BELOW).map(trimmed);
    const isAboveNumbers = (column: number): boolean => {
      const values = below.map((row) => row[column] ?? '').filter(isFilled);
      const areYears = YEAR.test(cells[column]!) && values.some((value) => YEAR.test(value));
      return values.length > 0 && values.every((value) => NUMBER.test(value)) && !areYears;
    };
    const keep = 'subheader="keep" if it is data';
    const unit = units.find(isAboveNumbers);
    if (unit !== undefined)
      throw notCsv(
        `line ${first.line} looks like a row of units: it has ${quote(cells[unit]!)} above numbers`,
        `give subheader="drop" to leave it out, or ${keep}`,
      );
    if (names.length > 0 && names.every(isAboveNumbers))
      throw notCsv(
        `line ${first.line} looks like a second row of the header, since it tells apart columns that share a name`,
        `give skip=${first.line - 1} to take the names from that row, skip=${all[1]!.line - 1} with columns="a,b,…" to name them yourself, or ${keep}`,
      );
    return all;
  }
}

function trimmed({ cells }: CsvRow): string[] {
  return cells.map((cell) => cell.trim());
}

/** The columns with a unit, unless the row may be data, as `currency,EUR` in a table of settings is. */
function unitsIn(cells: readonly string[]): number[] {
  // A dash says that there is no unit. Data would mark all missing values alike.
  if (cells.every((cell) => /^-*$/.test(cell)) && cells.some((cell) => cell !== '-'))
    return [...cells.keys()].filter((at) => cells[at] !== '');
  const units = [...cells.keys()].filter((at) => UNIT.test(cells[at]!));
  const others = cells.filter((cell) => !UNIT.test(cell) && !NO_UNIT.test(cell));
  const mayBeData = others.some((cell) => units.length < 2 || NUMBER.test(cell));
  return mayBeData ? [] : units;
}

/**
 * The columns of which the row may give the lower names. A spreadsheet saves a name that spans
 * columns once, with empty cells after it, and other programs repeat it.
 */
function lowerNamesIn(cells: readonly string[], header: readonly string[]): number[] {
  // One name alone is a title.
  if (header.filter(isFilled).length < 2) return [];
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
