import { decodeUtf8, encodeUtf8 } from 'capdag/sdk';

import { splitLine } from '../csv/quoting.js';
import { mayHaveTotals } from '../csv/totals.js';
import type { SqlColumn } from './columns.js';

const MAX_LINE_BYTES = 1 << 19;
const [LF, CR] = [10, 13];

/**
 * Checks that the rows of a CSV file are so regular that DuckDB, which is ten times as fast, would
 * read them as `csv-rows` does. It learns the columns' types on the way.
 */
export class PlainCsv {
  /** Some cell has a word such as "total", and only our own reader can tell what it means. */
  mayHaveTotals = false;
  private readonly anyCell: string;
  private readonly anyRow: RegExp;
  /** Matches rows that change the type of no column. */
  private knownRows: RegExp;
  private rest: Buffer = Buffer.alloc(0);

  constructor(
    private readonly delimiter: string,
    private readonly columns: readonly SqlColumn[],
  ) {
    this.anyCell = `[^"\\n\\0${delimiter}]*|"[^"\\n\\0]*(?:""[^"\\n\\0]*)*"`;
    this.anyRow = this.rowsOf(
      columns.map(() => this.anyCell),
      1,
    );
    this.knownRows = this.known();
  }

  /** The lines that these bytes complete, with LF at their ends, or nothing if one is irregular. */
  push(bytes: Buffer): Buffer | undefined {
    const all = Buffer.concat([this.rest, bytes]);
    const lines = all.subarray(0, all.lastIndexOf(LF) + 1);
    this.rest = all.subarray(lines.length);
    const hasCr = lines.includes(CR);
    const text = hasCr ? decodeUtf8(lines)?.replaceAll('\r\n', '\n') : decodeUtf8(lines);
    if (text === undefined || this.rest.length > MAX_LINE_BYTES) return undefined;
    if ((hasCr && text.includes('\r')) || !this.areRegular(text)) return undefined;
    return hasCr ? encodeUtf8(text) : lines;
  }

  private areRegular(lines: string): boolean {
    this.mayHaveTotals ||= mayHaveTotals(lines);
    for (let at = 0; at < lines.length;) {
      this.knownRows.lastIndex = this.anyRow.lastIndex = at;
      if (this.knownRows.test(lines)) at = this.knownRows.lastIndex;
      else if (!this.anyRow.test(lines)) return false;
      else this.learn(lines.slice(at, (at = this.anyRow.lastIndex) - 1));
    }
    return true;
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

  private patternOf({ type }: SqlColumn): string {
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
