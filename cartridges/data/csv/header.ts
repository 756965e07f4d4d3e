import type { CapError } from 'capdag/sdk';

import { quote } from '../../common/strings.js';
import { isFilled, notCsv, type Row } from './reader.js';

/** How far below a supposed header the real one may be. */
export const TITLE_LINES = 20;

/** The names of the columns, and the shape that the rows below must have. */
export class Header {
  readonly line: number;
  /** What goes before each cell's JSON. */
  private readonly prefixes: readonly string[];
  /** The same for the empty cells that end the header. Most files have no data below those. */
  private readonly unnamed: readonly string[];
  /** Whether the writer put a blank after every delimiter. */
  private readonly isSpaced: boolean;
  /** The first row sets it, since a delimiter may end the rows and not the header. */
  private width: number | undefined;

  constructor(
    { cells, line }: Row,
    private readonly ragged: boolean,
  ) {
    if (cells.some((cell) => cell.includes('\0'))) {
      throw notCsv('the header has NUL bytes', 'for UTF-16 with no BOM, give encoding="utf-16le"');
    }
    const named = cells.slice(0, cells.findLastIndex(isFilled) + 1);
    const prefixes = namesOf(cells).map((name, at) => `${at ? ',' : '{'}${JSON.stringify(name)}:`);
    this.line = line;
    this.prefixes = prefixes.slice(0, named.length);
    // One name alone is far likelier a title.
    this.unnamed = named.length > 1 ? prefixes.slice(named.length) : [];
    this.isSpaced = named.length > 1 && named.slice(1).every((cell) => cell.startsWith(' '));
  }

  /** A row as JSON. It is written here because an object would reorder names such as "2024". */
  record(row: Row): string {
    this.check(row);
    const { prefixes, unnamed } = this;
    let json = '';
    for (let at = 0; at < prefixes.length + unnamed.length; at++) {
      const cell = row.cells[at] ?? '';
      if (at >= prefixes.length && !isFilled(cell)) continue;
      const prefix = prefixes[at] ?? unnamed[at - prefixes.length];
      json += prefix + JSON.stringify(this.isSpaced ? cell.trimStart() : cell);
    }
    return `${json}}`;
  }

  misfit({ cells, line }: Row, ...fixes: string[]): CapError {
    const title = `if the header is really on line ${line}, give skip=${line - 1}`;
    const message = `line ${line} has ${cells.length} cell(s), but the header on line ${this.line} names ${this.prefixes.length}`;
    const hints = line <= this.line + TITLE_LINES ? [title, ...fixes] : fixes;
    return notCsv(`${message}: ${quote(cells.join(' | '))}`, hints.join('; '));
  }

  private check(row: Row): void {
    const [{ cells }, names] = [row, this.prefixes.length];
    const quoting = 'a cell that holds the delimiter needs quotes';
    if (cells.length > names && cells.slice(names).some(isFilled)) {
      if (cells.slice(names + this.unnamed.length).some(isFilled)) throw this.misfit(row, quoting);
      // The lines of a report's heading look just the same.
      const unnamed = `if a column has no name, ragged=true calls it column_${cells.findLastIndex(isFilled) + 1}`;
      if (!this.ragged) throw this.misfit(row, unnamed, quoting);
    }
    if (this.ragged) return;
    if (cells.length < names) throw this.misfit(row, 'ragged=true takes missing cells as empty');
    this.width ??= cells.length;
    if (cells.length === this.width) return;
    const message = `line ${row.line} has ${cells.length} cells, but the rows above have ${this.width}`;
    throw notCsv(message, `${quoting}; if only empty cells differ, give ragged=true`);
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
