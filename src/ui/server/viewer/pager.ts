import type { Wanted } from '../../api/viewer.js';
import type { Format, ScannedRow } from './format.js';
import type { TextFileReader } from './text-file.js';

/** So much is read at once, and no row can be longer. */
const WINDOW = 1 << 20;
const PAGE_ROWS = 100;
/** A page also ends with the row that takes it past this. */
const PAGE_CHARACTERS = 100_000;

/** Where a page starts. */
interface Cursor {
  readonly offset: number;
  readonly page: number;
  /** Counted from 1. */
  readonly row: number;
  readonly depth: number;
}

interface RawPage {
  readonly from: Cursor;
  readonly next: Cursor;
  readonly rows: readonly { readonly number: number; readonly cells: () => readonly string[] }[];
}

/** Finds pages by reading on from a place that it knows. It keeps one place for each window. */
export class Pager {
  private readonly known: Cursor[];

  constructor(
    private readonly file: TextFileReader,
    readonly format: Format,
  ) {
    this.known = [{ offset: format.start, page: 0, row: 1, depth: 0 }];
  }

  /** Gives the number of a row that it cannot read, if that is in the way. */
  async find({ page = 0, row }: Wanted, signal: AbortSignal): Promise<RawPage | number> {
    const isBefore = (cursor: Cursor): boolean =>
      row === undefined ? cursor.page <= page : cursor.row < row;
    const isPast = ({ page: index, row: first }: Cursor): boolean =>
      row === undefined ? index > page : first > row;
    let cursor = this.known.findLast(isBefore) ?? this.known[0]!;
    for (;;) {
      signal.throwIfAborted();
      const text = await this.file.raw(cursor.offset, WINDOW);
      const start = cursor;
      for (const found of this.pagesIn(text, start)) {
        cursor = found.next;
        const hasRow = row !== undefined && (found.rows.at(-1)?.number ?? 0) >= row;
        if (hasRow || isPast(cursor) || cursor.offset >= this.file.length) return found;
      }
      if (cursor === start) return cursor.row;
      if (cursor.offset > this.known.at(-1)!.offset) this.known.push(cursor);
    }
  }

  /** A page is complete once the next has a row, so that the last is not an empty one. */
  private *pagesIn(text: string, start: Cursor): Generator<RawPage> {
    const isEnd = start.offset + text.length >= this.file.length;
    let [from, rows] = [start, [] as RawPage['rows'][number][]];
    let [number, last] = [start.row, undefined as ScannedRow | undefined];
    const ended = (): RawPage => {
      const [offset, depth] = [start.offset + (last?.end ?? 0), last?.depth ?? 0];
      return { from, rows, next: { offset, page: from.page + 1, row: number, depth } };
    };
    for (const row of this.format.rows(text, isEnd, start.depth)) {
      const size = start.offset + (last?.end ?? 0) - from.offset;
      if (row.cells && rows.length > 0 && (rows.length === PAGE_ROWS || size > PAGE_CHARACTERS)) {
        const page = ended();
        yield page;
        [from, rows] = [page.next, []];
      }
      last = row;
      if (row.cells) rows.push({ number: row.goesOn ? number : number++, cells: row.cells });
    }
    // The rest is read again from its own start, unless that is this window's.
    const isAll = isEnd && (last?.end ?? 0) === text.length;
    if (isAll || (from === start && last)) yield ended();
  }
}
