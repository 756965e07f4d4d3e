import { CapError } from 'capdag/sdk';
import Papa from 'papaparse';

import { MAX_ROW_CHARACTERS } from '../records.js';
import { afterQuoted, splitLine, tidier } from './quoting.js';

export interface CsvRow {
  readonly cells: readonly string[];
  /** Where it starts, counted from 1. */
  readonly line: number;
  readonly afterBlank: boolean;
  /** A hint, if quotes may be why the row has the wrong number of cells. */
  readonly quoteHint?: string | undefined;
}

/** A quote that starts a cell and is not closed on its line. */
interface OpenQuote {
  readonly line: number;
  readonly width: number;
  /** Whether the lines from there on make good rows by themselves. */
  isRegular: boolean;
}

const LONG_ROW = 1 << 20;
const PLAIN_HINT = 'if quotes are plain text, give quote=false';

export const isFilled = (cell: string): boolean => cell.trim() !== '';

export const hasContent = ({ cells }: CsvRow): boolean => cells.some(isFilled);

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
  /** Whether it has given a row with no content. */
  hasEmptyRows = false;
  private readonly parser: Papa.Parser;
  private readonly tidied: (text: string) => string;
  private pending = '';
  private retryAt = 0;
  private afterBlank = false;
  private open: OpenQuote | undefined;

  constructor(
    readonly delimiter: string,
    private line: number,
    private readonly quote: boolean | undefined,
  ) {
    this.parser = new Papa.Parser({ delimiter, newline: '\n' });
    this.tidied = tidier(delimiter);
  }

  push(text: string, isLast: boolean): void {
    if (this.failure) return;
    this.pending += isLast ? `${text}\n` : text;
    if (this.pending.length < this.retryAt && !isLast) return;
    if (this.quote ?? this.delimiter !== '\t') this.parse();
    else this.parseLines();
    // Reading a long row again for each of its pieces would take quadratic time.
    const { length } = this.pending;
    this.retryAt = length < LONG_ROW ? 0 : Math.min(2 * length, MAX_ROW_CHARACTERS + 1);
    if (length > MAX_ROW_CHARACTERS) this.fail('is too long; is a quote never closed?');
    else if (isLast && length > 0) this.fail('has a quote that is never closed');
  }

  private parse(): void {
    const text = this.tidied(this.pending);
    const whole = text.slice(0, text.lastIndexOf('\n') + 1);
    const { data, errors, meta } = this.parser.parse(whole, 0, true) as Papa.ParseResult<string[]>;
    const first = this.line;
    let lines: string[] | undefined;
    for (const cells of data.slice(0, errors[0]?.row)) {
      const isBlank = !cells.some(isFilled);
      if (
        !isBlank ||
        (cells.length === 1 && (lines ??= whole.split('\n'))[this.line - first]![0] === '"')
      ) {
        this.rows.push({ cells, line: this.line, afterBlank: this.afterBlank });
        this.hasEmptyRows ||= isBlank;
      }
      this.afterBlank = isBlank;
      this.line++;
      for (const cell of cells) if (cell.includes('\n')) this.line += cell.split('\n').length - 1;
    }
    if (errors.length > 0) this.fail('has text after a closing quote');
    this.pending = text.slice(meta.cursor);
  }

  /** For tables in which each line is a row. Most writers of tabs quote nothing. */
  private parseLines(): void {
    // A CR at the very end may be half of a CRLF.
    const lines = this.pending.replace(/\r\n|\r(?!$)/g, '\n').split('\n');
    const mayQuote = this.quote === undefined && this.pending.includes('"');
    this.pending = lines.pop()!;
    for (const line of lines) {
      const split = mayQuote && line.includes('"') ? splitLine(line, this.delimiter) : undefined;
      const cells = split?.cells ?? line.split(this.delimiter);
      if (this.open) this.followQuote(this.open, line, cells.length);
      if (this.failure) return;
      if (split?.isOpen) {
        this.open ??= { line: this.line, width: cells.length, isRegular: cells.length > 1 };
      }
      const isBlank = !cells.some(isFilled);
      if (!isBlank || (split && cells.length === 1)) {
        const quoteHint = this.open ? spanHint(this.open) : split && PLAIN_HINT;
        this.rows.push({ cells, line: this.line, afterBlank: this.afterBlank, quoteHint });
        this.hasEmptyRows ||= isBlank;
      }
      this.afterBlank = isBlank;
      this.line++;
    }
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
