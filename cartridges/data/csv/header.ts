import { isNumber } from '../../common/decimal.js';
import { Layout, type RecordRow } from '../../common/record-block.js';
import { isSecretName, quote } from '../../common/strings.js';
import { notCsv } from './reader.js';
import { type CsvRow, isFilled } from './row.js';

/** How far below a supposed header the real one may be. */
export const TITLE_LINES = 20;

export interface RowError {
  readonly message: string;
  readonly fix: string;
}

export interface HeaderOptions {
  /** False if the first row is data. That is the default where there are `columns`. */
  readonly header?: boolean | undefined;
  readonly columns?: readonly string[] | undefined;
  readonly ragged: boolean;
}

/** The names of the columns, and the shape that the rows below must have. */
export class CsvHeader {
  readonly line: number;
  /** Whether the first row of the table holds names, and not data. */
  readonly isInFile: boolean;
  readonly names: readonly string[];
  /** It is just the first line, and names every one of several columns. */
  readonly isPlain: boolean;
  private readonly ragged: boolean;
  /** Where the names come from, for messages. */
  private readonly source: string;
  private readonly layout: Layout;
  /** Names for the unnamed columns that end the header. Most files have no data in them. */
  private readonly unnamed: readonly string[];
  /** Whether the writer put a blank after every delimiter. */
  private readonly isSpaced: boolean;
  private readonly hasSecret: boolean;
  /** The first data row's width. Rows may end in a delimiter where the header does not. */
  private width: number | undefined;

  constructor({ cells, line }: CsvRow, { header, columns, ragged }: HeaderOptions) {
    if (cells.some((cell) => cell.includes('\0'))) {
      throw notCsv(
        'the first row has NUL bytes',
        'for UTF-16 with no BOM, give encoding="utf-16le"',
      );
    }
    this.line = line;
    this.ragged = ragged;
    this.isInFile = header ?? columns?.every((name, at) => name === cells[at]?.trim()) ?? true;
    const named = cells.slice(0, cells.findLastIndex(isFilled) + 1);
    const names = columns ?? (this.isInFile ? cells : cells.map(() => ''));
    const count = names === cells ? named.length : names.length;
    const unique = namesOf(names);
    this.names = unique.slice(0, count);
    this.hasSecret = [...names, ...(this.isInFile ? cells : [])].some(isSecretName);
    this.layout = Layout.ofCells(this.names);
    // One name alone is far likelier a title.
    this.unnamed = count > 1 ? unique.slice(count) : [];
    this.isSpaced = named.length > 1 && named.slice(1).every((cell) => cell.startsWith(' '));
    const isOneLine = line === 1 && !cells.some((cell) => /[\r\n]/.test(cell));
    this.isPlain = isOneLine && count > 1 && count === cells.length && !this.isSpaced;
    if (columns) this.source = '`columns` names';
    else this.source = this.isInFile ? `the header on line ${line} names` : `line ${line} has`;
  }

  get size(): number {
    return this.names.length;
  }

  /** The layout of the record that a row makes. It has an unnamed column only if that is filled. */
  layoutOf(row: CsvRow): Layout {
    const { size, unnamed } = this;
    if (row.width <= size || unnamed.length === 0) return this.layout;
    const filled = unnamed.flatMap((name, at) =>
      isFilled(row.cells[size + at] ?? '') ? [[name, size + at] as const] : [],
    );
    return filled.length === 0
      ? this.layout
      : new Layout([...this.layout.places, ...filled], 'cells');
  }

  /** Takes a row as data, and gives at least one cell for each name. */
  cellsOf(row: CsvRow): RecordRow {
    this.width ??= row.width;
    if (row.width >= this.size && !this.isSpaced) return row;
    const { cells } = row;
    const all = cells.length < this.size ? this.names.map((_, at) => cells[at] ?? '') : cells;
    return this.isSpaced ? all.map((cell) => cell.trimStart()) : all;
  }

  /** What is wrong with the shape of a row, if anything. */
  errorIn(row: CsvRow): RowError | undefined {
    if (row.width === this.size && row.width === this.width) return undefined;
    const [{ cells }, names] = [row, this.size];
    const quoting = 'a cell that holds the delimiter needs quotes';
    if (cells.length > names && cells.slice(names).some(isFilled)) {
      if (cells.slice(names + this.unnamed.length).some(isFilled))
        return this.rowError(row, quoting);
      // The lines of a report's heading look just the same.
      const unnamed = `if a column has no name, ragged=true calls it column_${cells.findLastIndex(isFilled) + 1}`;
      if (!this.ragged) return this.rowError(row, `${unnamed}; ${quoting}`);
    }
    if (this.ragged) return undefined;
    if (cells.length < names) return this.rowError(row, 'ragged=true takes missing cells as empty');
    if (this.width === undefined || cells.length === this.width) return undefined;
    const message = `line ${row.line} has ${cells.length} cells, but the rows above have ${this.width}`;
    return { message, fix: `${quoting}; if only empty cells differ, give ragged=true` };
  }

  rowError({ cells, line }: CsvRow, fix: string): RowError {
    const message = `line ${line} has ${cells.length} cell(s), but ${this.source} ${this.size}`;
    // In a row that does not fit, any cell may be the secret.
    return { message: this.hasSecret ? message : `${message}: ${quote(cells.join(' | '))}`, fix };
  }

  /**
   * The real header among the first rows below this one, if this is a title. Skipping to a row that
   * is merely too long would lose the data above it, so the next row must confirm it.
   */
  realHeaderIn(rows: readonly CsvRow[]): CsvRow | undefined {
    const at = rows.findIndex(({ cells }) => cells.findLastIndex(isFilled) >= this.size);
    const [row, next] = [rows[at], rows[at + 1]];
    if (row === undefined || !this.isInFile) return undefined;
    if (next ? next.cells.length !== row.cells.length : at > 0) return undefined;
    // Names may be years, but then the title is one cell.
    if (this.size === 1) return row.cells.every(isNumber) ? undefined : row;
    return !row.cells.some(isNumber) && (at === 0 || next?.cells.some(isNumber)) ? row : undefined;
  }
}

/** No column is lost: one without a name is `column_3`, and a second `n` is `n_2`. */
function namesOf(cells: readonly string[]): string[] {
  const written = cells.map((cell) => cell.trim());
  const taken = new Set(written);
  const uses = new Map<string, number>();
  return written.map((cell, at) => {
    const stem = cell || `column_${at + 1}`;
    let use = (uses.get(stem) ?? 0) + 1;
    let name = stem;
    if (use > 1 || (cell === '' && taken.has(stem))) {
      for (use = Math.max(use, 2); taken.has((name = `${stem}_${use}`));) use++;
    }
    if (cell !== '') uses.set(stem, use);
    taken.add(name);
    return name;
  });
}
