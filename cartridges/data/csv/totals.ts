import { plainNumber } from '../../common/local-number.js';
import { quote } from '../../common/strings.js';
import { isFilled, notCsv, type Row } from './reader.js';

export type TotalsChoice = 'drop' | 'keep';

const WORDS = [
  '(grand|sub|overall)?[ -]?totals?|sum|(gesamt|end|zwischen)?summe|(ins)?gesamt(ergebnis)?',
  'total (général|general|geral)|totale( complessivo)?|(eind)?totaal|totalt|summ?a|somme|i alt',
  'yhteensä|razem|celkem|összesen|toplam|итого|всего|合計|合计|総計|总计|總計|합계',
].join('|');
const ANY_WORD = new RegExp(WORDS, 'i');
/** The word alone, or with a unit, a year or the sign of a footnote. */
const LABEL = new RegExp(`^\\P{L}*(${WORDS})\\P{L}*([([].*)?$`, 'iu');
/** "Total sales" is a label and "Total Recall" is not, so here the figures decide. */
const PHRASE = new RegExp(`^(${WORDS})[\\s:,]|\\s(${WORDS}):?$`, 'iu');
const LONGEST_LABEL = 60;

const FIGURE = /^\D{0,5}\d[\d.,'’\s]*\D{0,5}$/;
const NOTE = /^\s*([*#†]|[([]\w[)\]]|\p{L}+:(\s|$)|(average|mean|median)\s*$)/iu;
const MAX_CLOSING_ROWS = 30;
const MAX_SAMPLE_ROWS = 1000;
const MAX_SAMPLE_CHARACTERS = 1 << 20;
/** The figures above a total may have been rounded. */
const TOLERANCE = 0.01;

/**
 * Holds back a row of totals and its footnotes until data follows or the table ends. It looks only
 * at the last rows of each piece, so the others cost nothing.
 */
export class Totals {
  private held: Row[] = [];
  /** How many of `held` have been passed on already. */
  private passed = 0;
  /** The first rows of the table. */
  private readonly sample: Row[] = [];
  private characters = 0;

  constructor(
    private readonly choice: TotalsChoice | undefined,
    private readonly fits: (row: Row) => boolean,
  ) {}

  /** The rows that are known to be data. `size` is that of the text that gave `next`. */
  push(next: Row[], size: number): Row[] {
    if (this.characters < MAX_SAMPLE_CHARACTERS) {
      this.sample.push(...next.slice(0, MAX_SAMPLE_ROWS - this.sample.length));
    }
    this.characters += size;
    if (next.length === 0) return next;
    const rows = this.held.length === 0 ? next : this.held.concat(next);
    const start = this.closingStart(rows);
    const from = this.passed;
    let end = Math.max(start, from);
    while (this.choice === 'keep' && end < rows.length && this.fits(rows[end]!)) end++;
    [this.held, this.passed] = [rows.slice(start), end - start];
    return rows.slice(from, end);
  }

  /** The rest of the data, at the end of the table. */
  end(): Row[] {
    const [row] = this.held;
    if (row === undefined || this.choice === 'drop') return [];
    if (this.choice === 'keep') {
      // A short row of totals is for the header to refuse, and a short footnote is no data.
      const rest = this.held.slice(this.passed);
      return rest.filter((each) => this.fits(each) || this.labelOf(each) !== undefined);
    }
    throw notCsv(
      `the table ends in what looks like a row of totals: ${quote(this.labelOf(row)!)} on line ${row.line}`,
      'give totals="drop" to leave it out, with any footnotes, or totals="keep" if it is data',
    );
  }

  private closingStart(rows: readonly Row[]): number {
    let start = rows.length;
    for (let at = rows.length - 1; at >= Math.max(0, rows.length - MAX_CLOSING_ROWS); at--) {
      const row = rows[at]!;
      if (!ANY_WORD.test(row.cells.join())) continue;
      const below = rows.slice(at + 1, start);
      if (below.every((each) => isFootnote(each, row)) && this.labelOf(row)) start = at;
    }
    return start;
  }

  /** If it is a row of totals. */
  private labelOf(row: Row): string | undefined {
    const { cells } = row;
    return cells.find((written, column) => {
      const cell = written.trim();
      if (cell.length > LONGEST_LABEL) return false;
      const isLabel = LABEL.test(cell);
      if (!isLabel && !PHRASE.test(cell)) return false;
      // Nothing stands above the first row, so there the word is a value of its column.
      if (this.sample[0]?.cells[column] === written) return false;
      if (isLabel) return cells.some((other, at) => at !== column && /\d/.test(other));
      return cells.some((_, at) => at > column && this.addsUp(row, at));
    });
  }

  private addsUp({ cells, line }: Row, column: number): boolean {
    if (!FIGURE.test(cells[column]!)) return false;
    const above = this.sample.filter((row) => row.line < line);
    const isWhole = above.length < this.sample.length;
    return ([',', '.'] as const).some((mark) => {
      const valueOf = (cell = ''): number => {
        const digits = FIGURE.test(cell) ? cell.replace(/[^\d.,-]/g, '') : '';
        return Number(plainNumber(digits, mark) ?? digits);
      };
      const sum = above.reduce((total, row) => total + valueOf(row.cells[column]), 0);
      const ratio = valueOf(cells[column]) / sum;
      return sum !== 0 && ratio >= 1 - TOLERANCE && (ratio <= 1 + TOLERANCE || !isWhole);
    });
  }
}

/** A row of data has a figure below one of the totals. */
function isFootnote({ cells }: Row, totals: Row): boolean {
  const filled = cells.filter(isFilled);
  if (filled.length === 1 || NOTE.test(filled[0] ?? '')) return true;
  return !cells.some((cell, at) => {
    const total = totals.cells[at] ?? '';
    return /\d/.test(cell) && /\d/.test(total) && FIGURE.test(cell) === FIGURE.test(total);
  });
}
