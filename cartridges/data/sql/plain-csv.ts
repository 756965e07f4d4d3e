import { splitLine } from '../csv/quoting.js';
import { mayHaveTotals } from '../csv/totals.js';
import type { Column } from './columns.js';

const MAX_LINE = 1 << 18;

/**
 * Checks that the rows of a CSV file are so regular that DuckDB, which is ten times as fast, would
 * read them as `csv-rows` does. It learns the columns' types on the way.
 */
export class PlainCsv {
  private readonly anyCell: string;
  private readonly anyRow: RegExp;
  /** Matches rows that change the type of no column. */
  private knownRows: RegExp;
  private rest = '';

  constructor(
    private readonly delimiter: string,
    private readonly columns: readonly Column[],
  ) {
    this.anyCell = `[^"\\n\\0${delimiter}]*|"[^"\\n\\0]*(?:""[^"\\n\\0]*)*"`;
    this.anyRow = this.rowsOf(
      columns.map(() => this.anyCell),
      1,
    );
    this.knownRows = this.known();
  }

  /** The lines that this text completes, with LF at their ends, or nothing if one is irregular. */
  push(text: string): string | undefined {
    const all = this.rest + text;
    const end = all.lastIndexOf('\n') + 1;
    this.rest = all.slice(end);
    const lines = all.slice(0, end).replaceAll('\r\n', '\n');
    if (this.rest.length > MAX_LINE || lines.includes('\r') || mayHaveTotals(lines)) return;
    for (let at = 0; at < lines.length;) {
      this.knownRows.lastIndex = this.anyRow.lastIndex = at;
      if (this.knownRows.test(lines)) at = this.knownRows.lastIndex;
      else if (!this.anyRow.test(lines)) return undefined;
      else this.learn(lines.slice(at, (at = this.anyRow.lastIndex) - 1));
    }
    return lines;
  }

  private learn(line: string): void {
    const { cells } = splitLine(line, this.delimiter);
    const patterns = (): string => this.columns.map((each) => this.patternOf(each)).join();
    const before = patterns();
    this.columns.forEach(({ type }, at) => type.addCell(cells[at]!));
    if (patterns() !== before) this.knownRows = this.known();
  }

  private known(): RegExp {
    return this.rowsOf(
      this.columns.map((column) => this.patternOf(column)),
      100,
    );
  }

  private patternOf({ type }: Column): string {
    if (type.kind === 'string') return this.anyCell;
    return type.kind === 'null' ? '|""' : `${type.numberPattern}|"${type.numberPattern}"||""`;
  }

  /** Both readers pass over an empty line, but only ours over a row of empty cells. */
  private rowsOf(cells: readonly string[], most: number): RegExp {
    const row = cells.map((cell) => `(?:${cell})`).join(`[${this.delimiter}]`);
    const hasContent = `(?!(?:[^\\S\\n]|["${this.delimiter}])*\\n)`;
    return new RegExp(`(?:${hasContent}${row}\\n|\\n){1,${most}}`, 'y');
  }
}
