import { quote } from '../../common/strings.js';
import { canChoose, choose, DELIMITERS, titleRows } from './choose.js';
import { Header, TITLE_LINES } from './header.js';
import { Preamble } from './preamble.js';
import { isFilled, type Row, RowReader } from './reader.js';

const TOTAL = /^((grand |sub-?)?totals?|sum|summe|gesamt)\s*:?$/i;

export interface Layout {
  readonly delimiter: string | undefined;
  readonly skip: number;
  readonly ragged: boolean;
}

/** Reads CSV text into records. It reads by every possible delimiter until one is chosen. */
export class Table {
  private readonly preamble: Preamble;
  private readers: RowReader[] = [];
  private chosen: RowReader | undefined;
  private header: Header | undefined;
  private last: Row | undefined;

  constructor(private readonly layout: Layout) {
    this.preamble = new Preamble(layout.skip);
  }

  /** The JSON of the rows that this text completes. */
  *read(piece: string, isLast: boolean): Generator<string> {
    const text = this.readers.length > 0 ? piece : this.open(piece, isLast);
    if (text === undefined) return;
    // Nobody takes a rival's rows, and only its first are of any use.
    for (const reader of this.readers) {
      if (reader.rows.length <= TITLE_LINES) reader.push(text, isLast);
    }
    if (this.chosen === undefined && !isLast && !canChoose(this.readers)) return;
    this.chosen ??= this.settle();
    const rows = this.chosen.rows.splice(0);
    const first = this.header ? undefined : rows.shift();
    if (first) this.header = new Header(first, this.layout.ragged);
    // If the header is a title, the rows below show it. None must have left by then.
    if (first) for (const row of rows.slice(0, TITLE_LINES)) this.record(row);
    for (const row of rows) yield this.record(row);
    this.last = rows.at(-1) ?? this.last;
    if (this.chosen.failure) throw this.chosen.failure;
  }

  /** It stays data, since a customer or a product may have such a name. */
  get warning(): string | undefined {
    const [label = '', ...figures] = this.last?.cells.filter(isFilled) ?? [];
    if (!TOTAL.test(label.trim()) || !figures.some((cell) => /\d/.test(cell))) return undefined;
    const fix = `if it holds totals, leave it out with \`where\` and matches="^(?!${label}$)"`;
    return `the last row, ${quote(label)} on line ${this.last!.line}, is read as data; ${fix}`;
  }

  private record(row: Row): string {
    if (this.readers.length > 1) this.checkOneColumn(this.header!, row);
    return this.header!.record(row);
  }

  private open(piece: string, isLast: boolean): string | undefined {
    const text = this.preamble.push(piece, isLast);
    if (text === undefined) return undefined;
    const known = this.layout.delimiter ?? this.preamble.delimiter;
    const delimiters = known === undefined ? DELIMITERS : [known];
    this.readers = delimiters.map((delimiter) => new RowReader(delimiter, this.preamble.line));
    return text;
  }

  private settle(): RowReader {
    const wide = choose(this.readers);
    if (wide) this.readers = [wide];
    const reader = this.readers[0]!;
    reader.rows.splice(0, titleRows(reader));
    return reader;
  }

  /** What looks like one column may be the title of a table that has another delimiter. */
  private checkOneColumn(header: Header, { line }: Row): void {
    if (line > header.line + TITLE_LINES) this.readers.length = 1;
    for (const rival of this.readers.slice(1)) {
      const row = rival.rows.find((each) => each.line === line && each.cells.length > 1);
      if (row) throw header.misfit(row, 'if there is just one column, give delimiter=","');
    }
  }
}
