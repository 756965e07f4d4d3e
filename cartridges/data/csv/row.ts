import type { TextRow } from '../../common/record-block.js';

export const isFilled = (cell: string): boolean => cell.trim() !== '';

/** A row of a table. Its cells stay in the text until they are asked for, and most never are. */
export class CsvRow implements TextRow {
  /** Where it starts, counted from 1. */
  line = 0;
  afterBlank = false;
  /** A hint, if quotes may be why the row has the wrong number of cells. */
  quoteHint: string | undefined;
  private known: readonly string[] | undefined;

  constructor(
    private readonly text: string,
    /** From `first` on, each cell's start and end. The start is inverted if it has doubled quotes. */
    private readonly bounds: Int32Array,
    private readonly first: number,
    readonly width: number,
  ) {}

  static of(cells: readonly string[]): CsvRow {
    const bounds = new Int32Array(2 * cells.length);
    for (let at = 0, end = 0; at < cells.length; at++)
      [bounds[2 * at], bounds[2 * at + 1]] = [end, (end += cells[at]!.length)];
    return new CsvRow(cells.join(''), bounds, 0, cells.length);
  }

  get cells(): readonly string[] {
    if (this.known) return this.known;
    const cells = new Array<string>(this.width);
    for (let at = 0; at < cells.length; at++) cells[at] = this.valueAt(at);
    return (this.known = cells);
  }

  get length(): number {
    const start = this.bounds[this.first]!;
    return this.bounds[this.first + 2 * this.width - 1]! - (start < 0 ? ~start : start);
  }

  /** A text that has all its cells, with or without anything between them. */
  get span(): string {
    const end = this.bounds[this.first + 2 * this.width - 1]!;
    return this.text.slice(end - this.length, end);
  }

  get hasContent(): boolean {
    for (let at = 0; at < this.width; at++) {
      const start = this.bounds[this.first + 2 * at]!;
      if (start === this.bounds[this.first + 2 * at + 1]) continue;
      const code = start < 0 ? 0 : this.text.charCodeAt(start);
      if ((code > 32 && code < 127) || isFilled(this.valueAt(at))) return true;
    }
    return false;
  }

  valueAt(place: number): string {
    const start = this.bounds[this.first + 2 * place]!;
    const end = this.bounds[this.first + 2 * place + 1]!;
    return start < 0
      ? this.text.slice(~start, end).replaceAll('""', '"')
      : this.text.slice(start, end);
  }
}
