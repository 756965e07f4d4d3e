import { CapError } from 'capdag/sdk';
import Papa from 'papaparse';

import { LONGEST_ROW } from '../records.js';
import { tidier } from './tidy.js';

export interface Row {
  readonly cells: readonly string[];
  /** Where it starts, counted from 1. */
  readonly line: number;
  readonly afterBlank: boolean;
}

const LONG_ROW = 1 << 20;

export const isFilled = (cell: string): boolean => cell.trim() !== '';

export function notCsv(message: string, hint?: string): CapError {
  return new CapError(message, { code: 'INVALID_CSV', hint });
}

/** Cuts text into the rows that have content, by one delimiter, each as soon as its line ends. */
export class RowReader {
  /** For the caller to take. */
  readonly rows: Row[] = [];
  /** What is wrong after the last of `rows`. */
  failure: CapError | undefined;
  private readonly parser: Papa.Parser;
  private readonly tidied: (text: string) => string;
  private pending = '';
  private retryAt = 0;
  private afterBlank = false;

  constructor(
    readonly delimiter: string,
    private line: number,
  ) {
    this.parser = new Papa.Parser({ delimiter, newline: '\n' });
    this.tidied = tidier(delimiter);
  }

  push(text: string, isLast: boolean): void {
    if (this.failure) return;
    this.pending += isLast ? `${text}\n` : text;
    if (this.pending.length < this.retryAt && !isLast) return;
    this.parse();
    // Reading a long row again for each of its pieces would take quadratic time.
    const { length } = this.pending;
    this.retryAt = length < LONG_ROW ? 0 : Math.min(2 * length, LONGEST_ROW + 1);
    if (length > LONGEST_ROW) this.fail('is too long; is a quote never closed?');
    else if (isLast && length > 0) this.fail('has a quote that is never closed');
  }

  private parse(): void {
    const text = this.tidied(this.pending);
    const whole = text.slice(0, text.lastIndexOf('\n') + 1);
    const { data, errors, meta } = this.parser.parse(whole, 0, true) as Papa.ParseResult<string[]>;
    for (const cells of data.slice(0, errors[0]?.row)) {
      const hasContent = cells.some(isFilled);
      if (hasContent) this.rows.push({ cells, line: this.line, afterBlank: this.afterBlank });
      this.afterBlank = !hasContent;
      this.line++;
      for (const cell of cells) if (cell.includes('\n')) this.line += cell.split('\n').length - 1;
    }
    if (errors.length > 0) this.fail('has text after a closing quote');
    this.pending = text.slice(meta.cursor);
  }

  private fail(problem: string): void {
    const hint = 'a cell that holds a quote is itself quoted, with that quote doubled: "5"" nail"';
    this.failure ??= notCsv(`the row on line ${this.line} ${problem}`, hint);
  }
}
