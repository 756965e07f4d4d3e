import { plainNumber } from '../../common/local-number.js';
import { quote } from '../../common/strings.js';
import { notCsv } from './reader.js';
import { type CsvRow, isFilled } from './row.js';
import { StemFinder } from './stem-finder.js';

export type TotalsChoice = 'drop' | 'keep';

const WORDS = [
  '(grand|sub|overall)?[ -]?totals?|sum|(gesamt|end|zwischen)?summe|(ins)?gesamt(ergebnis)?',
  'total (général|general|geral)|totale( complessivo)?|(eind)?totaal|totalt|summ?a|somme|i alt',
  'yhteensä|razem|celkem|összesen|toplam|итого|всего|合計|合计|総計|总计|總計|합계',
].join('|');
/** A part of each of those words. A search for these is far faster, and mostly enough. */
const STEMS = [
  'tota|sum|gesamt|somme|i alt|yhteensä|razem|celkem|összesen|toplam|итого|всего',
  '合計|合计|総計|总计|總計|합계',
].join('|');
const ANY_WORD = new RegExp(`(?<![a-z])(${WORDS})(?![a-z])`, 'i');
/** The word alone, or with a unit, a year or the sign of a footnote. */
const LABEL = new RegExp(`^\\P{L}*(${WORDS})\\P{L}*([([].*)?$`, 'iu');
/** "Total sales" is a label and "Total Recall" is not, so here the figures decide. */
const PHRASE = new RegExp(`^(${WORDS})[\\s:,]|\\s(${WORDS}):?$`, 'iu');
const MAX_LABEL = 60;

/** Labels that mark totals for sure: no company or category has such a name. */
const SUBTOTAL = /^\P{L}*(sub[ -]?total|grand[ -]?total|zwischensumme)/iu;

const FIGURE = /^\D{0,5}\d[\d.,'’\s]*\D{0,5}$/;
/** No sum is written with a leading zero. */
const CODE = /^\D*(?<![.,])0\d+$/;
const NOTE_WORDS =
  'average|mean|median|count|min(imum)?|max(imum)?|(last )?updated|as of|generated|source|notes?';
const NOTE = new RegExp(`^\\s*([*#†]|[([]\\w[)\\]]|\\p{L}+:(\\s|$)|(${NOTE_WORDS}):?\\s*$)`, 'iu');
const MAX_CLOSING_ROWS = 30;
const MAX_RECENT_ROWS = 1000;
const MAX_RECENT_CHARACTERS = 4 << 20;
/** A table with more labels that add nothing up is not searched for subtotals any further. */
const MAX_VALUES = 20;
/** The figures above a total may have been rounded. */
const TOLERANCE = 0.01;

/** More than any of the words reaches beyond its stem. */
const WORD_REACH = 32;

let stems: StemFinder | undefined;

function hasStem(text: string, test: (end: number) => boolean = () => true): boolean {
  return (stems ??= new StemFinder(STEMS.split('|'))).some(text, test);
}

export function mayHaveTotals(text: string): boolean {
  return hasStem(text, (end) =>
    ANY_WORD.test(text.slice(Math.max(0, end - WORD_REACH), end + WORD_REACH)),
  );
}

interface Label {
  readonly text: string;
  readonly addsUp: boolean;
  /** The label marks totals even if data follows. */
  readonly isSure: boolean;
}

/** A row with a label, or else a footnote below one. */
interface HeldRow {
  readonly row: CsvRow;
  readonly label?: Label | undefined;
}

/** Finds rows of totals. It holds each back, with its footnotes, until data follows or the table ends. */
export class TotalsFilter {
  /** What `totals="drop"` has had to guess, the first of each kind. */
  readonly warnings = new Map<'kept' | 'dropped' | 'tail', string>();
  private held: HeldRow[] = [];
  /** How many of `held` have been passed on already. */
  private passed = 0;
  private first: CsvRow | undefined;
  /** The last rows of data. */
  private readonly recent: CsvRow[] = [];
  private count = 0;
  private characters = 0;
  /** What `count` was at the last label. */
  private groupStart = 0;
  /** The last row that was surely one of totals. */
  private lastTotals: CsvRow | undefined;
  /** Labels that have added nothing up, and so are values of their column. */
  private readonly values = new Set<string>();
  private mayHaveLabels = false;

  constructor(
    private readonly choice: TotalsChoice | undefined,
    private readonly fits: (row: CsvRow) => boolean,
  ) {}

  /** Must be given all of the text: one search of that is far faster than one for each row. */
  see(text: string): void {
    this.characters += text.length;
    this.mayHaveLabels ||= mayHaveTotals(text);
  }

  /** The rows that are known to be data. */
  push(rows: CsvRow[]): CsvRow[] {
    if (rows.length === 0) return rows;
    this.first ??= rows[0];
    const data: CsvRow[] = [];
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at]!;
      // The first row may have begun in earlier text.
      const isSearched = at === 0 || (this.mayHaveLabels && hasStem(row.span));
      const label = isSearched
        ? this.labelOf(row, rows.length - at <= MAX_CLOSING_ROWS)
        : undefined;
      if (this.held.length >= MAX_CLOSING_ROWS || !(label || this.isFootnote(row)))
        this.release(data);
      if (label || this.held.length > 0) this.hold({ row, label }, data);
      else {
        data.push(row);
        this.remember(row);
      }
    }
    this.mayHaveLabels = false;
    const room = Math.ceil((MAX_RECENT_CHARACTERS * this.count) / this.characters);
    this.recent.splice(0, this.recent.length - Math.min(MAX_RECENT_ROWS, room));
    return data;
  }

  /** The rest of the data, at the end of the table. */
  end(): CsvRow[] {
    const { held, lastTotals, choice } = this;
    if (choice === 'keep') {
      // A short row of totals is for the header to refuse, and a short footnote is no data.
      const rest = held.slice(this.passed);
      return rest.filter(({ row, label }) => label ?? this.fits(row)).map(({ row }) => row);
    }
    const [first] = held;
    if (first && choice === undefined) throw refusal('the table ends in', first);
    const doubtful = held.find(({ label }) => label && !label.addsUp && !label.isSure);
    if (doubtful)
      this.warn('dropped', `${placeOf(doubtful)} is left out, though it adds up no column`);
    if (!first && lastTotals)
      this.warn('tail', `the rows below the totals on line ${lastTotals.line} are read as data`);
    return [];
  }

  private remember(row: CsvRow): void {
    this.recent.push(row);
    this.count++;
  }

  private hold(each: HeldRow, data: CsvRow[]): void {
    if (each.label) this.groupStart = this.count;
    if (each.label?.isSure) this.lastTotals = each.row;
    const isNext = this.held.push(each) === this.passed + 1;
    if (this.choice !== 'keep' || !isNext || !this.fits(each.row)) return;
    data.push(each.row);
    this.passed++;
  }

  /** Passes on the held rows, since data follows them and they did not end the table. */
  private release(data: CsvRow[]): void {
    if (this.held.length === 0) return;
    this.held.forEach((each, at) => {
      const { row, label } = each;
      if (label?.isSure && this.choice === undefined) throw refusal('the table has', each);
      if (this.choice === 'drop' && label?.isSure) return;
      if (this.choice === 'drop' && label)
        this.warn(
          'kept',
          `${placeOf(each)} is read as data, since data follows and it is no clear subtotal`,
        );
      if (at >= this.passed) data.push(row);
      if (label?.isSure) return;
      this.remember(row);
      if (label) this.groupStart = this.count;
    });
    [this.held, this.passed] = [[], 0];
  }

  private warn(kind: 'kept' | 'dropped' | 'tail', message: string): void {
    if (!this.warnings.has(kind)) this.warnings.set(kind, message);
  }

  private isFootnote(row: CsvRow): boolean {
    const totals = this.held.length > 0 && this.held.findLast(({ label }) => label);
    return !!totals && isFootnote(row, totals.row);
  }

  /** The row's label, if it may be a row of totals. */
  private labelOf(row: CsvRow, mayClose: boolean): Label | undefined {
    const { cells } = row;
    for (let column = 0; column < cells.length; column++) {
      if (!ANY_WORD.test(cells[column]!)) continue;
      const text = cells[column]!.trim();
      if (text.length > MAX_LABEL) continue;
      const isWord = LABEL.test(text);
      if (!isWord && !PHRASE.test(text)) continue;
      // Nothing stands above the first row, so there the word is a value of its column.
      if (this.first!.cells[column] === cells[column]) continue;
      if (!cells.some((other, at) => at !== column && /\d/.test(other))) continue;
      const mustClose = this.values.size >= MAX_VALUES;
      const isValue = this.values.has(text) || (mustClose && !mayClose);
      const added = isValue ? 0 : this.rowsAddedUp(row, column);
      if (added === 0 && this.values.size < MAX_VALUES) this.values.add(text);
      // Two rows may well have the same figure.
      const isSubtotal = !mustClose && added > (this.lastTotals ? 0 : 1);
      const isSure = isSubtotal || (isWord && SUBTOTAL.test(text));
      if (isWord || added > 0) return { text, addsUp: added > 0, isSure };
    }
    return undefined;
  }

  /** How many rows one of its figures adds up: those since the last label, or all. */
  private rowsAddedUp({ cells }: CsvRow, label: number): number {
    const figures = [...cells.keys()].filter((at) => at !== label && FIGURE.test(cells[at]!));
    // A column that numbers the rows adds up by chance.
    const ids = figures.filter((at) => CODE.test(cells[at]!) || this.countsUpTo(cells[at]!, at));
    const amounts = figures.length > 1 ? figures.filter((at) => !ids.includes(at)) : figures;
    for (const count of new Set([this.count - this.groupStart, this.count])) {
      if (count === 0) continue;
      const above = this.recent.slice(-Math.min(count, MAX_RECENT_ROWS));
      const addsUp = (at: number): boolean => {
        const column = above.map((row) => row.cells[at] ?? '');
        return isSumOf(cells[at]!, column, above.length === count);
      };
      const sum = amounts.find(addsUp);
      // A lone figure before the label is more likely the row's number, so it proves no subtotal.
      if (sum !== undefined) return ids.includes(sum) && sum < label ? 1 : count;
    }
    return 0;
  }

  /** Whether the column has counted up by one in the last rows, and this cell goes on with that. */
  private countsUpTo(cell: string, column: number): boolean {
    const cells = [...this.recent.slice(-2).map((row) => row.cells[column] ?? ''), cell];
    const numbers = cells.map((each) => Number(/^\D*(\d+)\D*$/.exec(each)?.[1]));
    return numbers.length > 2 && numbers.every((each, at) => each === numbers[0]! + at);
  }
}

/** Whether the figure is the column's sum, or at least that much if the column is not whole. */
function isSumOf(figure: string, column: readonly string[], isWhole: boolean): boolean {
  return ([',', '.'] as const).some((mark) => {
    const valueOf = (cell: string): number => {
      const digits = FIGURE.test(cell) ? cell.replace(/[^\d.,-]/g, '') : '';
      return Number(plainNumber(digits, mark) ?? digits);
    };
    const sum = column.reduce((total, cell) => total + valueOf(cell), 0);
    const ratio = valueOf(figure) / sum;
    return sum !== 0 && ratio >= 1 - TOLERANCE && (ratio <= 1 + TOLERANCE || !isWhole);
  });
}

function placeOf({ row, label }: HeldRow): string {
  return `${quote(label!.text)} on line ${row.line}`;
}

function refusal(lead: string, held: HeldRow): Error {
  return notCsv(
    `${lead} what looks like a row of totals: ${placeOf(held)}`,
    'give totals="drop" to leave such rows out, with any closing footnotes, or totals="keep" if they are data',
  );
}

/** A footnote, unlike a row of data, has no figure below one of the totals. */
function isFootnote({ cells }: CsvRow, totals: CsvRow): boolean {
  const filled = cells.filter(isFilled);
  if (filled.length === 1 || NOTE.test(filled[0] ?? '')) return true;
  return !cells.some((cell, at) => {
    const total = totals.cells[at] ?? '';
    return /\d/.test(cell) && /\d/.test(total) && FIGURE.test(cell) === FIGURE.test(total);
  });
}
