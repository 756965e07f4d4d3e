import type { CapError } from 'capdag/sdk';

import { isNumber } from '../../common/decimal.js';
import { type DecimalMark, plainNumber } from '../../common/local-number.js';
import { type Layout, RecordBlock, type RecordRow } from '../../common/record-block.js';
import { canChoose, chooseReader, DELIMITERS, headOf } from './delimiter.js';
import { CsvHeader, type HeaderOptions, type RowError, TITLE_LINES } from './header.js';
import { type NumberRewriter, numberRewriter } from './numbers.js';
import { Preamble } from './preamble.js';
import { notCsv, CsvReader } from './reader.js';
import type { CsvRow } from './row.js';
import { type SubheaderChoice, SubheaderFilter } from './subheader.js';
import { TotalsFilter, type TotalsChoice } from './totals.js';

/** This much text usually decides the delimiter, so that the rest is parsed only once. */
const HEAD_CHARACTERS = 256;

export interface CsvOptions extends HeaderOptions {
  readonly delimiter?: string | undefined;
  readonly isTsv?: boolean;
  readonly quote?: boolean | undefined;
  readonly skip: number;
  readonly decimal?: DecimalMark | undefined;
  readonly subheader?: SubheaderChoice | undefined;
  readonly totals?: TotalsChoice | undefined;
}

/** Reads CSV text into records. It reads by every possible delimiter until one is chosen. */
export class CsvTable {
  /** Set if a stop has ended the text, before its last piece is read. */
  wasStopped = false;
  private warning: string | undefined;
  private readonly preamble: Preamble;
  private readonly totals: TotalsFilter;
  private readonly hasHeader: boolean;
  private readers: CsvReader[] = [];
  private chosen: CsvReader | undefined;
  private header: CsvHeader | undefined;
  private subheader: SubheaderFilter | undefined;
  /** The first rows below the header. */
  private readonly top: CsvRow[] = [];
  private rewrite: NumberRewriter | undefined;

  constructor(private readonly options: CsvOptions) {
    this.preamble = new Preamble(options.skip);
    this.totals = new TotalsFilter(options.totals, (row) => !this.header!.errorIn(row));
    this.hasHeader = options.header ?? options.columns === undefined;
  }

  /** What the user should know, once the table has ended. */
  get warnings(): string[] {
    const all = [this.warning, this.subheader?.warning, ...this.totals.warnings.values()];
    return all.filter((warning) => warning !== undefined);
  }

  /** The start of the row that the stop cut short, if it did. */
  get cutRow(): string | undefined {
    return this.chosen?.cutRow;
  }

  /** The names of the columns, once the header has been read. */
  get names(): readonly string[] {
    return this.header?.names ?? [];
  }

  /** The delimiter, if the header is the first line, and the cells below need no changes. */
  get plainDelimiter(): string | undefined {
    return this.header?.isPlain && !this.rewrite ? this.chosen?.delimiter : undefined;
  }

  /** The JSON of the rows that this text completes. */
  *read(piece: string, isLast: boolean): Generator<string> {
    for (const block of this.blocks(piece, isLast)) yield* block.texts();
  }

  /** The same records, in blocks. */
  *blocks(piece: string, isLast: boolean): Generator<RecordBlock> {
    const text = this.readers.length > 0 ? piece : this.open(piece, isLast);
    if (text === undefined) return;
    this.totals.see(text);
    const head = this.chosen ? '' : text.slice(0, HEAD_CHARACTERS);
    if (head !== '') this.push(head, false);
    this.push(text.slice(head.length), isLast);
    if (this.chosen === undefined) return;
    const isFirst = this.header === undefined;
    const rows = this.totals.push(this.takeRows(this.chosen, isLast));
    // Checks the first rows before any is emitted, since they show if the header is really a title.
    if (isFirst) for (const row of rows.slice(0, TITLE_LINES)) this.checkedCells(row);
    yield* this.records(rows);
    if (this.chosen.failure) throw this.chosen.failure;
    if (isLast) yield* this.records(this.totals.end());
  }

  private push(text: string, isLast: boolean): void {
    // The readers for other delimiters are needed only for their first rows.
    for (const reader of this.readers) {
      const isRival = reader !== this.chosen;
      reader.wasStopped = this.wasStopped;
      if (!isRival || reader.rows.length <= TITLE_LINES) reader.push(text, isLast);
    }
    if (this.chosen || (!isLast && !canChoose(this.readers, this.hasHeader))) return;
    this.chosen = this.settle();
  }

  private open(piece: string, isLast: boolean): string | undefined {
    const text = this.preamble.push(piece, isLast);
    if (text === undefined) return undefined;
    const { delimiter, isTsv, quote } = this.options;
    const known = delimiter ?? this.preamble.delimiter ?? (isTsv ? '\t' : undefined);
    const delimiters = known === undefined ? DELIMITERS : [known];
    this.readers = delimiters.map((each) => new CsvReader(each, this.preamble.line, quote));
    return text;
  }

  private settle(): CsvReader {
    this.dropCommaIfDecimal();
    const wide = chooseReader(this.readers, this.hasHeader);
    if (wide) this.readers = [wide];
    const reader = this.readers[0]!;
    const [first] = headOf(reader, this.hasHeader);
    if (first && this.hasHeader) reader.rows.splice(0, reader.rows.indexOf(first));
    this.rewrite = numberRewriter(this.options.decimal, reader.delimiter);
    return reader;
  }

  /** Where commas mark decimals, they part cells only if nothing else explains them. */
  private dropCommaIfDecimal(): void {
    const others = this.readers.filter(({ delimiter }) => delimiter !== ',');
    if (this.options.decimal !== ',' || others.length === 0) return;
    const head = headOf(others[0]!, this.hasHeader).map(({ cells }) => cells[0]!);
    const hasCommaInName = this.hasHeader && head.shift()?.includes(',');
    const isNumeric = head.every((cell) => isNumber(plainNumber(cell, ',') ?? cell));
    if (chooseReader(others, this.hasHeader) || (isNumeric && !hasCommaInName))
      this.readers = others;
  }

  /** The rows that have been read, less the header. */
  private takeRows(reader: CsvReader, isLast: boolean): CsvRow[] {
    let rows = reader.rows.splice(0);
    if (this.header === undefined) {
      const first = rows.find((row) => row.hasContent) ?? (this.hasHeader ? undefined : rows[0]);
      if (first === undefined) return [];
      this.header = new CsvHeader(first, this.options);
      const other = first.cells.length === 1 && /[,;|]/.exec(first.cells[0]!)?.[0];
      if (other && this.options.isTsv && this.options.delimiter === undefined) {
        this.warning = `this .tsv has no tab, and so one column; if "${other}" parts its cells, give delimiter="${other}"`;
      }
      if (this.header.isInFile) {
        rows = rows.slice(rows.indexOf(first) + 1);
        this.subheader = new SubheaderFilter(first, this.options.subheader);
      }
    }
    if (reader.hasEmptyRows && this.header.size > 1) rows = rows.filter((row) => row.hasContent);
    this.top.push(...rows.slice(0, TITLE_LINES - this.top.length));
    return this.subheader?.push(rows, isLast || reader.failure !== undefined) ?? rows;
  }

  /** The rows before one that is refused are still given. */
  private *records(rows: readonly CsvRow[]): Generator<RecordBlock> {
    let layout: Layout | undefined;
    let run: RecordRow[] = [];
    try {
      for (const row of rows) {
        const cells = this.checkedCells(row);
        const own = this.header!.layoutOf(row);
        if (layout && own !== layout) {
          const ended = this.blockOf(layout, run);
          run = [];
          yield ended;
        }
        layout = own;
        run.push(cells);
      }
    } catch (thrown) {
      if (run.length > 0) yield this.blockOf(layout!, run);
      throw thrown;
    }
    if (run.length > 0) yield this.blockOf(layout!, run);
  }

  private blockOf(layout: Layout, rows: readonly RecordRow[]): RecordBlock {
    return this.rewrite ? this.rewrite(layout, rows) : new RecordBlock(layout, rows);
  }

  private checkedCells(row: CsvRow): RecordRow {
    const header = this.header!;
    const rowError = header.errorIn(row);
    if (rowError) throw this.refusal(rowError, row, this.top);
    if (this.readers.length > 1) this.checkOneColumn(header, row);
    return header.cellsOf(row);
  }

  /** What looks like one column may be the title of a table that has another delimiter. */
  private checkOneColumn(header: CsvHeader, { line }: CsvRow): void {
    if (line > header.line + TITLE_LINES) this.readers.length = 1;
    for (const { rows } of this.readers.slice(1)) {
      const row = rows.find((each) => each.line === line && each.cells.length > 1);
      // A rival that takes quotes for text has cut a quoted cell in two.
      if (row === undefined || (row.quoteHint && row.cells[0]!.startsWith('"'))) continue;
      const rowError = header.rowError(row, 'if there is just one column, give delimiter=","');
      const below = rows.filter((each) => each.line > header.line);
      throw this.refusal(rowError, row, below);
    }
  }

  private refusal({ message, fix }: RowError, row: CsvRow, top: readonly CsvRow[]): CapError {
    const line = this.header!.realHeaderIn(top)?.line;
    const skip = line && `if the header is really on line ${line}, give skip=${line - 1}`;
    return notCsv(message, [skip, row.quoteHint, fix].filter(Boolean).join('; '));
  }
}
