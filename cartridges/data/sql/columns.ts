import { CapError } from 'capdag/sdk';

import { AMBIGUOUS, unquoted } from '../../common/json-text.js';
import { JsonRecord } from '../../common/record.js';
import { copyOf, quote } from '../../common/strings.js';
import { ColumnType } from './column-type.js';

const MAX_COLUMNS = 10_000;
const MAX_DEPTH = 100;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

export interface SqlColumn {
  readonly key: string;
  /** Not the key if that is empty, or differs from another only in letter case, as SQL ignores. */
  readonly name: string;
  readonly type: ColumnType;
  lastRow: number;
  /** Some records spell its key in another letter case. */
  hasOtherKeys: boolean;
  /** If set, its numbers are read as the text of their cells, after this prefix. */
  textPrefix?: string | undefined;
}

/** Learns the columns of a table from the JSON of its records. `JSON.parse` would round numbers. */
export class Columns {
  readonly all: SqlColumn[] = [];
  /** The first cell whose point may mark thousands. */
  ambiguous: { cell: string; name: string } | undefined;
  private readonly byKey = new Map<string, SqlColumn>();
  private readonly byLowerKey = new Map<string, SqlColumn>();
  private row = 0;
  private readonly names = new Set<string>();
  private text = '';
  private at = 0;
  /** The record as DuckDB is to read it, up to `copied` in `text`. */
  private edited = '';
  private copied = 0;

  /** `areCells` says that strings are the cells of a CSV file, and so may be numbers. */
  constructor(readonly areCells: boolean) {}

  /** The columns of a header. */
  columnsOf(keys: readonly string[]): SqlColumn[] {
    this.row++;
    return keys.map((key) => this.used(this.column(key)));
  }

  /** Keys that differ in letter case are one column, unless one record has both, as in the table caps. */
  private column(key: string): SqlColumn {
    let column = this.byKey.get(key);
    if (column) return column;
    column = this.byLowerKey.get(key.toLowerCase());
    if (column && column.lastRow !== this.row) {
      column.hasOtherKeys = true;
      this.byKey.set(copyOf(key), column);
      return column;
    }
    if (this.all.length >= MAX_COLUMNS) {
      const hint = 'keep those that the query needs, with `pick`';
      throw new CapError(`a table has over ${MAX_COLUMNS} fields`, { code: 'TOO_LARGE', hint });
    }
    key = copyOf(key);
    const stem = key || `column_${this.all.length + 1}`;
    let name = stem;
    for (let use = 2; this.names.has(name.toLowerCase()); use++) name = `${stem}_${use}`;
    this.names.add(name.toLowerCase());
    this.all.push(
      (column = { key, name, type: new ColumnType(), lastRow: 0, hasOtherKeys: false }),
    );
    this.byKey.set(key, column);
    if (!this.byLowerKey.has(key.toLowerCase())) this.byLowerKey.set(key.toLowerCase(), column);
    return column;
  }

  private used(column: SqlColumn): SqlColumn {
    if (column.hasOtherKeys && column.lastRow === this.row) {
      const message = `a record has two spellings of the field ${quote(column.key)}, and others have one`;
      throw new CapError(message, { code: 'AMBIGUOUS_FIELD', hint: 'rename one of them first' });
    }
    column.lastRow = this.row;
    return column;
  }

  /** Returns the record with its columns' names, and with quotes around long fractions. */
  add(record: string): string {
    this.row++;
    this.text = record;
    this.edited = '';
    this.at = this.copied = 0;
    if (this.next() !== '{') this.refuse();
    this.object(undefined, 0);
    if (this.next() !== undefined) this.refuse();
    return this.copied === 0 ? record : this.edited + record.slice(this.copied);
  }

  /** With no `type`, it is the record itself. */
  private object(type: ColumnType | undefined, depth: number): void {
    this.at++;
    for (let index = 0; this.hasMore('}', index); index++) {
      if (this.next() !== '"') this.refuse();
      const start = this.at;
      const key = this.string();
      const likely = this.all[index];
      const column = type ? undefined : this.used(likely?.key === key ? likely : this.column(key));
      if (column && column.name !== key) this.replace(start, JSON.stringify(column.name));
      if (this.next() !== ':') this.refuse();
      this.at++;
      if (column && this.next() === '"') this.topString(column);
      else this.value(column?.type ?? type!.field(key), depth);
    }
  }

  private topString({ name, type }: SqlColumn): void {
    const cell = this.string();
    if (this.text[this.at] === ' ' && this.text.startsWith(AMBIGUOUS, this.at)) {
      if (cell.includes('.')) this.ambiguous ??= { cell, name };
      type.kind = this.areCells ? 'string' : type.kind;
    }
    if (this.areCells) type.addCell(cell);
    else type.add('string');
  }

  private value(type: ColumnType, depth: number): void {
    const first = this.next();
    const start = this.at;
    if (depth > MAX_DEPTH) {
      throw new CapError(`a record is nested over ${MAX_DEPTH} deep`, { code: 'TOO_LARGE' });
    } else if (first === '"') {
      type.add('string');
      this.string();
    } else if (first === '{') {
      type.add('object');
      this.object(type, depth + 1);
    } else if (first === '[') {
      type.add('array');
      this.at++;
      for (let index = 0; this.hasMore(']', index); index++)
        this.value((type.element ??= new ColumnType()), depth + 1);
    } else if (first === 'n' || first === 't' || first === 'f') {
      const word = first === 'n' ? 'null' : first === 't' ? 'true' : 'false';
      if (!this.text.startsWith(word, start)) this.refuse();
      if (first !== 'n') type.add('boolean');
      this.at += word.length;
    } else {
      NUMBER.lastIndex = start;
      if (!NUMBER.test(this.text)) this.refuse();
      const number = this.text.slice(start, (this.at = NUMBER.lastIndex));
      if (type.addNumber(number)) this.replace(start, `"${number}"`);
    }
  }

  /** Passes the comma before a further member, or else the closing bracket. */
  private hasMore(closing: string, index: number): boolean {
    const mark = this.next();
    if (mark !== closing && index === 0) return true;
    if (mark !== closing && mark !== ',') this.refuse();
    this.at++;
    return mark === ',';
  }

  private string(): string {
    const { text, at: start } = this;
    let [end, hasEscape] = [start + 1, false];
    for (let code; (code = text.charCodeAt(end)) !== 34; end++) {
      if (!(code >= 32)) this.refuse();
      if (code !== 92) continue;
      hasEscape = true;
      end++;
    }
    this.at = end + 1;
    if (!hasEscape) return text.slice(start + 1, end);
    try {
      return unquoted(text.slice(start, this.at));
    } catch {
      return this.refuse();
    }
  }

  private next(): string | undefined {
    while (this.text.charCodeAt(this.at) <= 32) this.at++;
    return this.text[this.at];
  }

  private replace(start: number, json: string): void {
    this.edited += this.text.slice(this.copied, start) + json;
    this.copied = this.at;
  }

  private refuse(): never {
    // This throws what the other table caps would.
    new JsonRecord(this.text);
    throw new CapError(`${quote(this.text)} is not a record`, { code: 'NOT_A_RECORD' });
  }
}
