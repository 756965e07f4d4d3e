import { afterQuoted } from './quoting.js';
import { CsvRow } from './row.js';

/*
 * CSV libraries make a string of every cell and an array of every row, which takes most of the time of
 * a job that reads a few columns. This notes only where the cells are.
 */

const [LF, BLANK, QUOTE] = [10, 32, 34];
const NOWHERE = 2 ** 30 - 1;
/** Rows share an array of bounds, since making one costs more than scanning a row. */
const [MIN_BOUNDS, MAX_BOUNDS] = [16, 1 << 14];

/**
 * Finds the rows of a text that starts with one. A line ends in LF, CRLF or CR. Blanks may stand around
 * a quoted cell, and a quote inside an unquoted one is text.
 */
export class RowScanner {
  /** Where the next row starts. */
  position = 0;
  /** Where the last row ended, before its line end. */
  end = 0;
  /** How many LFs the last row had inside its cells. */
  innerLines = 0;
  /** Whether the last row's last cell was quoted. */
  wasQuoted = false;
  /** Whether it has stopped at text after a closing quote. */
  isStuck = false;
  private text = '';
  private bounds = new Int32Array(0);
  private used = 0;
  // The next of each mark. It is looked for again only once it has been passed.
  private nextDelimiter = -1;
  private nextLf = -1;
  private nextCr = -1;

  constructor(
    private readonly delimiter: string,
    private readonly hasQuoting: boolean,
  ) {}

  start(text: string): void {
    this.text = text;
    this.position = 0;
    this.nextDelimiter = this.nextLf = this.nextCr = -1;
  }

  /** Nothing if the text has no further row that is complete. */
  next(): CsvRow | undefined {
    const { text } = this;
    let first = this.used;
    let lineEnd = this.lineEndFrom(this.position);
    this.innerLines = 0;
    for (let at = this.position, end; lineEnd < NOWHERE; at = end + 1) {
      if (this.used === this.bounds.length) first = this.moveToNewBounds(first);
      const opened = this.hasQuoting ? this.afterOpeningQuote(at) : 0;
      if (opened > 0) {
        const closed = afterQuoted(text, opened);
        if (closed === undefined) break;
        if (lineEnd < closed) lineEnd = this.lineEndAfterCell(closed);
        end = this.cellEndFrom(closed, lineEnd);
        this.isStuck = lineEnd < NOWHERE && end > closed && text.slice(closed, end).trim() !== '';
        if (this.isStuck || lineEnd === NOWHERE) break;
        this.note(text.indexOf('"', opened) < closed - 1 ? ~opened : opened, closed - 1);
      } else this.note(at, (end = this.cellEndFrom(at, lineEnd)));
      if (end < lineEnd) continue;
      this.wasQuoted = opened > 0;
      this.end = end;
      this.position = end + (end === this.nextCr && text.charCodeAt(end + 1) === LF ? 2 : 1);
      return new CsvRow(text, this.bounds, first, (this.used - first) >> 1);
    }
    this.used = first;
    return undefined;
  }

  /** Zero unless the cell that starts here is quoted. */
  private afterOpeningQuote(start: number): number {
    let at = start;
    let code = this.text.charCodeAt(at);
    if (code === BLANK && this.delimiter !== ' ')
      while (code === BLANK) code = this.text.charCodeAt(++at);
    return code === QUOTE ? at + 1 : 0;
  }

  private cellEndFrom(at: number, lineEnd: number): number {
    if (this.nextDelimiter < at) this.nextDelimiter = this.find(this.delimiter, at);
    return Math.min(this.nextDelimiter, lineEnd);
  }

  private lineEndFrom(at: number): number {
    if (this.nextLf < at) this.nextLf = this.find('\n', at);
    if (this.nextCr < at) {
      const found = this.find('\r', at);
      // A CR at the very end may be half of a CRLF.
      this.nextCr = found === this.text.length - 1 ? NOWHERE : found;
    }
    return Math.min(this.nextLf, this.nextCr);
  }

  private lineEndAfterCell(closed: number): number {
    for (; this.nextLf < closed; this.innerLines++) this.nextLf = this.find('\n', this.nextLf + 1);
    return this.lineEndFrom(closed);
  }

  private find(mark: string, from: number): number {
    const at = this.text.indexOf(mark, from);
    return at < 0 ? NOWHERE : at;
  }

  private note(start: number, end: number): void {
    this.bounds[this.used++] = start;
    this.bounds[this.used++] = end;
  }

  /** Takes along the cells of the row under way, and returns where they now start. */
  private moveToNewBounds(first: number): number {
    const own = this.bounds.subarray(first);
    const usual = Math.min(4 * this.bounds.length + MIN_BOUNDS, MAX_BOUNDS);
    this.bounds = new Int32Array(Math.max(usual, 2 * own.length));
    this.bounds.set(own);
    this.used = own.length;
    return 0;
  }
}
