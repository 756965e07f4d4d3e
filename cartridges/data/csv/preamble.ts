const SEP_LINE = /^"?sep=([^"\r\n])"?[,;\t ]*(?=[\r\n])/i;
const MAX_SEP_LINE = 1000;

/** Passes over what is above a table: the lines to `skip`, and a spreadsheet's `sep=;`. */
export class Preamble {
  /** The delimiter that a `sep=` line names. */
  delimiter: string | undefined;
  /** The number of the line that comes next. */
  line = 1;
  private pending = '';
  private atStart = true;

  constructor(private skip: number) {}

  /** The start of the table, once that is reached. */
  push(text: string, isLast: boolean): string | undefined {
    this.pending += text;
    if (this.atStart) {
      const start = this.pending.slice(0, MAX_SEP_LINE);
      if (!isLast && start.length < MAX_SEP_LINE && !/[\r\n]/.test(start)) return undefined;
      this.atStart = false;
      this.delimiter = SEP_LINE.exec(start)?.[1];
      if (this.delimiter !== undefined) this.skip ||= 1;
    }
    for (; this.line <= this.skip; this.line++) {
      // A CR at the very end may be half of a CRLF.
      const end = /\r?\n|\r(?!$)/.exec(this.pending);
      if (end === null) {
        this.pending = this.pending.slice(-1);
        return undefined;
      }
      this.pending = this.pending.slice(end.index + end[0].length);
    }
    return this.pending;
  }
}
