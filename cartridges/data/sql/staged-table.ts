import { rmSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';

import { type Call, CapError, encodeUtf8, type Item } from 'capdag/sdk';

import { DECIMAL_HINT } from '../../common/local-number.js';
import { quote } from '../../common/strings.js';
import { CsvTable } from '../csv/table.js';
import { Decoder } from '../../common/decoder.js';
import { JsonSplitter } from '../json/splitter.js';
import { Columns, type SqlColumn } from './columns.js';
import { type Part, selectOf, StagedFile } from './parts.js';
import { PlainCsv } from './plain-csv.js';

const BLOCK_BYTES = 1 << 16;
/** A smaller CSV file gains nothing from DuckDB's reader. */
const LARGE_CSV_BYTES = 1 << 18;
const MAX_PLAIN_COLUMNS = 500;
const ENCODING_HINT = 'convert it to UTF-8; for CSV, `csv-rows` takes an `encoding`';

/** The items of one table, copied to files that DuckDB reads with no guessing. */
export class StagedTable {
  private readonly parts: Part[] = [];
  private readonly records = new Columns(false);
  private readonly cells = new Columns(true);

  constructor(
    private readonly name: string,
    private readonly call: Call,
  ) {}

  /** An item is one record, or a whole file. */
  add(item: Item): Promise<void> | undefined {
    const { content, meta } = item;
    if (typeof content !== 'string' || meta?.filename || !/^\{[^\n]*\}$/.test(content))
      return this.addFile(item);
    this.addRecord(this.records, content);
    return undefined;
  }

  /** Returns the files to be read. */
  finish(): string[] {
    const ambiguous = this.records.ambiguous ?? this.cells.ambiguous;
    if (ambiguous) {
      const cell = `${quote(ambiguous.cell)} in the field ${quote(ambiguous.name)}`;
      this.call.log('warn', `${cell} stays text, as its point may mark thousands; ${DECIMAL_HINT}`);
    }
    for (const { file } of this.parts) file.flush();
    return this.parts.map(({ file }) => file.path);
  }

  /** The columns of its CSV files that, as numbers, would not be written as their cells are. */
  get respeltColumns(): SqlColumn[] {
    return this.cells.all.filter(({ type }) => type.respellsCells);
  }

  /** The columns of all its parts, unless one is Parquet, whose columns only DuckDB knows. */
  get knownColumns(): SqlColumn[] | undefined {
    if (this.parts.some(({ format }) => format === 'parquet')) return undefined;
    return [...this.cells.all, ...this.records.all];
  }

  /** A query for all its rows, unless there is no column. */
  select(): string | undefined {
    return selectOf(this.parts);
  }

  get isAllCsv(): boolean {
    return this.parts.every((part) =>
      part.format === 'json' ? part.columns.areCells : part.format === 'csv',
    );
  }

  private async addFile(item: Item): Promise<void> {
    const filename = typeof item.meta?.filename === 'string' ? item.meta.filename : undefined;
    const [head = Buffer.alloc(0)] = blocksOf(item);
    try {
      if (isParquet(head)) return await this.addParquet(item);
      if (head.toString('hex', 0, 3) === '1f8b08') {
        const hint = 'put `gunzip` before `sql`';
        throw new CapError('it is compressed with gzip', { code: 'NOT_TEXT', hint });
      }
      const start = new Decoder(ENCODING_HINT).push(head);
      if (/^\s*[[{]/.test(start) && !/\.[ct]sv$/i.test(filename ?? '')) await this.addJson(item);
      else if (filename || /[\r\n]|^$/.test(start) || head.length === BLOCK_BYTES)
        await this.addCsv(item, /\.tsv$/i.test(filename ?? ''));
      else {
        const hint = 'give records, or whole CSV, JSON Lines or Parquet files';
        throw new CapError(`${quote(start)} is no record and no table`, {
          code: 'NOT_A_RECORD',
          hint,
        });
      }
    } catch (thrown) {
      if (!(thrown instanceof CapError) || thrown.class !== 'input') throw thrown;
      const isCsv = thrown.code === 'INVALID_CSV';
      throw thrown.with({
        message: `${filename ?? `\`${this.name}\``}: ${thrown.message}`,
        hint: isCsv ? `read it with \`csv-rows\` first; ${thrown.hint ?? ''}` : thrown.hint,
      });
    }
  }

  private async addParquet(item: Item): Promise<void> {
    const file = new StagedFile(this.call);
    for (const piece of item.pieces()) {
      file.flush(piece);
      await this.pause();
    }
    this.parts.push({ format: 'parquet', file });
  }

  private async addJson(item: Item): Promise<void> {
    const splitter = new JsonSplitter('elements');
    for await (const text of this.textsOf(item)) {
      for (const record of splitter.push(text)) this.addRecord(this.records, record);
    }
    for (const record of splitter.end('')) this.addRecord(this.records, record);
  }

  private async addCsv(item: Item, isTsv: boolean): Promise<void> {
    const newTable = (): CsvTable => new CsvTable({ skip: 0, ragged: false, isTsv });
    if (item.roughSize > LARGE_CSV_BYTES && (await this.addPlainCsv(item, newTable))) return;
    const table = newTable();
    for await (const text of this.textsOf(item)) {
      for (const record of table.read(text, false)) this.addRecord(this.cells, record);
    }
    for (const record of table.read('', true)) this.addRecord(this.cells, record);
    // A header with no rows below it has columns too.
    this.cells.columnsOf(table.names);
    this.partFor(this.cells);
    for (const warning of table.warnings) this.call.log('warn', warning);
  }

  /** Returns false, and adds no rows, if the file needs our own reader. */
  private async addPlainCsv(item: Item, newTable: () => CsvTable): Promise<boolean> {
    const file = new StagedFile(this.call);
    let plain: PlainCsv | undefined;
    let part: Part | undefined;
    const copies = (bytes: Buffer): boolean => {
      const lines = plain!.push(bytes);
      if (lines === undefined) rmSync(file.path, { force: true });
      else file.flush(lines);
      return lines !== undefined;
    };
    for await (let bytes of this.utf8Of(item)) {
      if (plain === undefined) {
        const text = new Decoder(ENCODING_HINT).push(bytes);
        const table = newTable();
        table.read(text, false).next();
        const { plainDelimiter: delimiter, names } = table;
        const hasHeader = /^[^\r\n]*\r?\n/.test(text);
        if (!delimiter || !hasHeader || names.length > MAX_PLAIN_COLUMNS) return false;
        const columns = this.cells.columnsOf(names);
        plain = new PlainCsv(delimiter, columns);
        part = { format: 'csv', file, delimiter, columns };
        bytes = bytes.subarray(bytes.indexOf('\n') + 1);
      }
      if (!copies(bytes)) return false;
    }
    if (!copies(Buffer.from('\n'))) return false;
    if (plain!.mayHaveTotals) await this.refuseTotals(item, newTable());
    this.parts.push(part!);
    return true;
  }

  /** The reader throws at a row of totals, and otherwise takes every row for data. */
  private async refuseTotals(item: Item, table: CsvTable): Promise<void> {
    for await (const text of this.textsOf(item)) Array.from(table.blocks(text, false));
    Array.from(table.blocks('', true));
  }

  private addRecord(columns: Columns, record: string): void {
    const part = this.partFor(columns);
    const line = columns.add(record);
    part.longest = Math.max(part.longest, line.length);
    part.file.add(`${line}\n`);
  }

  private partFor(columns: Columns): Part & { format: 'json' } {
    const last = this.parts.at(-1);
    if (last?.format === 'json' && last.columns === columns) return last;
    const part = { format: 'json', file: new StagedFile(this.call), columns, longest: 0 } as const;
    this.parts.push(part);
    return part;
  }

  private async *textsOf(item: Item): AsyncGenerator<string> {
    const decoder = new Decoder(ENCODING_HINT);
    for (const block of blocksOf(item)) {
      yield decoder.push(block);
      if (block.length === BLOCK_BYTES) await this.pause();
    }
    yield decoder.end();
  }

  /** The file's own bytes, unless it begins with the BOM of UTF-16. They may not be valid. */
  private async *utf8Of(item: Item): AsyncGenerator<Buffer> {
    const [head] = blocksOf(item);
    if (head![0]! >= 0xfe) {
      for await (const text of this.textsOf(item)) yield encodeUtf8(text);
      return;
    }
    for (const block of blocksOf(item)) {
      yield block;
      await this.pause();
    }
  }

  /** Lets a cancellation be heard. */
  private async pause(): Promise<void> {
    await setImmediate();
    this.call.signal.throwIfAborted();
  }
}

function* blocksOf(item: Item): Generator<Buffer> {
  for (const piece of item.pieces()) {
    for (let at = 0; at < piece.length; at += BLOCK_BYTES)
      yield piece.subarray(at, at + BLOCK_BYTES);
  }
}

/** A CSV file may begin with these letters too, but has no control character after them. */
function isParquet(head: Buffer): boolean {
  const isControl = (byte: number): boolean => byte < 32 && ![9, 10, 13].includes(byte);
  return head.toString('latin1', 0, 4) === 'PAR1' && head.subarray(4, 64).some(isControl);
}
