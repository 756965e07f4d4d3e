import { CapError } from 'capdag/sdk';

import { MAX_ROW_CHARACTERS } from '../records.js';
import { afterQuoted, splitLine } from './quoting.js';
import { CsvRow } from './row.js';
import { RowScanner } from './scanner.js';

/** A quote that starts a cell and is not closed on its line. */
interface OpenQuote {
  readonly line: number;
  readonly width: number;
  /** Whether the lines from there on make good rows by themselves. */
  isRegular: boolean;
}

const LONG_ROW = 1 << 20;
const PLAIN_HINT = 'if quotes are plain text, give quote=false';

export function notCsv(message: string, hint?: string): CapError {
  return new CapError(message, { code: 'INVALID_CSV', hint });
}

/**
 * Cuts text into rows by one delimiter, each as soon as its line ends. Blank rows are dropped,
 * except a lone quoted cell, which is how a table of one column holds an empty value.
 */
export class CsvReader {
  /** The rows read so far. The caller removes them. */
  readonly rows: CsvRow[] = [];
  /** The error that follows the last of `rows`. */
  failure: CapError | undefined;
  /** Set if a stop has ended the text. A row that is still open then is no error. */
  wasStopped = false;
  /** The start of that row. */
  cutRow: string | undefined;
  /** Whether it has given a row with no content. */
  hasEmptyRows = false;
  private readonly scanner: RowScanner;
  private readonly hasQuoting: boolean;
  private pending = '';
  private retryAt = 0;
  private afterBlank = false;
  private open: OpenQuote | undefined;

  constructor(
    readonly delimiter: string,
    private line: number,
    private readonly quote: boolean | undefined,
  ) {
    this.hasQuoting = quote ?? delimiter !== '\t';
    this.scanner = new RowScanner(delimiter, this.hasQuoting);
  }

  push(text: string, isLast: boolean): void {
    if (this.failure) return;
    this.pending += isLast ? `${text}\n` : text;
    if (this.pending.length < this.retryAt && !isLast) return;
    this.scanner.start(this.pending);
    if (this.hasQuoting) this.parse();
    else this.parseLines();
    this.pending = this.pending.slice(this.scanner.position);
    // Reading a long row again for each of its pieces would take quadratic time.
    const { length } = this.pending;
    this.retryAt = length < LONG_ROW ? 0 : Math.min(2 * length, MAX_ROW_CHARACTERS + 1);
    if (length > MAX_ROW_CHARACTERS) this.fail('is too long; is a quote never closed?');
    else if (isLast && length > 0 && this.wasStopped) this.cutRow = this.pending.trimEnd();
    else if (isLast && length > 0) this.fail('has a quote that is never closed');
  }

  private parse(): void {
    const { scanner } = this;
    for (let row; (row = scanner.next());) {
      this.add(row, scanner.wasQuoted);
      this.line += scanner.innerLines;
    }
    if (scanner.isStuck) this.fail('has text after a closing quote');
  }

  /** For tables in which each line is a row. Most writers of tabs quote nothing. */
  private parseLines(): void {
    const { scanner, pending } = this;
    const mayQuote = this.quote === undefined && pending.includes('"');
    for (let start = 0, row; (row = scanner.next()); start = scanner.position) {
      const line = mayQuote || this.open ? pending.slice(start, scanner.end) : '';
      const split = mayQuote && line.includes('"') ? splitLine(line, this.delimiter) : undefined;
      if (split) row = CsvRow.of(split.cells);
      if (this.open) this.followQuote(this.open, line, row.width);
      if (this.failure) return;
      if (split?.isOpen)
        this.open ??= { line: this.line, width: row.width, isRegular: row.width > 1 };
      row.quoteHint = this.open ? spanHint(this.open) : split && PLAIN_HINT;
      this.add(row, split !== undefined);
    }
  }

  private add(row: CsvRow, isQuoted: boolean): void {
    const isBlank = !row.hasContent;
    row.line = this.line++;
    row.afterBlank = this.afterBlank;
    this.afterBlank = isBlank;
    if (isBlank && !(isQuoted && row.width === 1)) return;
    this.rows.push(row);
    this.hasEmptyRows ||= isBlank;
  }

  /** Fails if this line closes the quote, and the lines look more like one row than several. */
  private followQuote(open: OpenQuote, line: string, width: number): void {
    open.isRegular &&= width === open.width || line === '';
    const end = afterQuoted(line, 0);
    if (end === undefined) return;
    this.open = undefined;
    if (open.isRegular || (end < line.length && line[end] !== this.delimiter)) return;
    const message = `a quoted cell may run from line ${open.line} to line ${this.line}`;
    this.failure = notCsv(message, spanHint(open));
  }

  private fail(problem: string): void {
    const hint = `a cell that holds a quote is itself quoted, with that quote doubled: "5"" nail"; ${PLAIN_HINT}`;
    this.failure ??= notCsv(`the row on line ${this.line} ${problem}`, hint);
  }
}

function spanHint({ line }: OpenQuote): string {
  return `if the quote on line ${line} starts a cell of several lines, give quote=true; ${PLAIN_HINT}`;
}
