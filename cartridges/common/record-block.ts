import type { ItemBlock } from 'capdag/sdk';

import { escaped, unquoted } from './json-text.js';
import { type RecordColumn, JsonRecord, type Records } from './record.js';

/** The values of one record. It may hold more, to which its layout gives no name. */
export type RecordRow = readonly string[] | TextRow;

/** A row whose values are parts of a text, and become strings only if they are asked for. */
export interface TextRow {
  /** How much of the text it takes. */
  readonly length: number;
  valueAt(place: number): string;
}

const isList = Array.isArray as (row: RecordRow) => row is readonly string[];

export function valueIn(row: RecordRow, place: number): string {
  return isList(row) ? row[place]! : row.valueAt(place);
}

/** What rows hold: strings as they are, the JSON of each value, or that after the record's own JSON. */
type Form = 'cells' | 'json' | 'record and json';

const [BLANK, QUOTE] = [32, 34];
const SAMPLED_EVERY = 64;
const LONG_ROW = 4096;

/** The names of some records, and where each one's value is in a row. */
export class Layout {
  readonly names: readonly string[];
  readonly places: ReadonlyMap<string, number>;
  /** A record's JSON has each of these before a value, and the last one at its end. */
  private readonly joints: readonly string[];
  private readonly order: readonly number[];
  /** The length of a record's JSON, less its values. */
  private readonly overhead: number;

  constructor(
    places: Iterable<readonly [name: string, place: number]>,
    readonly form: Form,
    /** The JSON of its records has blanks between their members. */
    readonly hasBlanks = false,
  ) {
    this.places = new Map(places);
    this.names = [...this.places.keys()];
    this.order = [...this.places.values()];
    const quote = form === 'cells' ? '"' : '';
    const before = (name: string, at: number): string =>
      `${at ? `${quote},` : '{'}"${escaped(name)}":${quote}`;
    this.joints = [...this.names.map(before), this.names.length > 0 ? `${quote}}` : '{}'];
    this.overhead = this.joints.reduce((sum, { length }) => sum + length, 0);
  }

  static ofCells(names: readonly string[]): Layout {
    return new Layout(
      names.map((name, at) => [name, at]),
      'cells',
    );
  }

  as(form: Form): Layout {
    return new Layout(this.places, form);
  }

  textOf(row: RecordRow): string {
    const { form, joints, order } = this;
    if (form === 'record and json') return valueIn(row, 0);
    let text = joints[0]!;
    for (let at = 0; at < order.length; at++) {
      const value = valueIn(row, order[at]!);
      text += (form === 'cells' ? escaped(value) : value) + joints[at + 1]!;
    }
    return text;
  }

  /** The length of their JSON, roughly: short rows are taken to be like a sample of them. */
  sizeOf(rows: readonly RecordRow[]): number {
    if (this.form === 'record and json') return rows.reduce((sum, { length }) => sum + length, 0);
    let size = this.overhead * rows.length;
    for (let at = 0, share = 1; at < rows.length; at++) {
      const row = rows[at]!;
      if (at % SAMPLED_EVERY === 0 || row.length > LONG_ROW || isList(row)) {
        const own = this.order.reduce((sum, place) => sum + valueIn(row, place).length, 0);
        share = own / Math.max(1, row.length);
        size += own;
      } else size += share * row.length;
    }
    return Math.round(size);
  }
}

/** Records of one layout. They pass between fused steps as they are, with no JSON written or parsed. */
export class RecordBlock implements ItemBlock, Records {
  readonly length: number;
  private knownSize: number | undefined;

  constructor(
    readonly layout: Layout,
    private readonly rows: readonly RecordRow[],
  ) {
    this.length = rows.length;
  }

  get size(): number {
    return (this.knownSize ??= this.layout.sizeOf(this.rows));
  }

  get names(): readonly string[] {
    return this.layout.names;
  }

  get first(): JsonRecord {
    return new JsonRecord(this.layout.textOf(this.rows[0]!));
  }

  texts(): string[] {
    return this.rows.map((row) => this.layout.textOf(row));
  }

  pick(positions: readonly number[]): RecordBlock {
    return new RecordBlock(
      this.layout,
      positions.map((at) => this.rows[at]!),
    );
  }

  has(name: string): boolean {
    return this.layout.places.has(name);
  }

  column(name: string): RecordColumn {
    return new RowColumn(this.rows, this.layout.places.get(name)!, this.layout.form === 'cells');
  }

  /** The same records with just these columns of theirs, under the names given. */
  withOnly(columns: readonly (readonly [string, RecordColumn])[]): RecordBlock {
    const places = columns.map(([name, column]) => [name, (column as RowColumn).place] as const);
    return new RecordBlock(
      new Layout(places, this.layout.form === 'cells' ? 'cells' : 'json'),
      this.rows,
    );
  }
}

class RowColumn implements RecordColumn {
  constructor(
    private readonly rows: readonly RecordRow[],
    readonly place: number,
    private readonly hasCells: boolean,
  ) {}

  cell(row: number): string {
    const value = valueIn(this.rows[row]!, this.place);
    if (this.hasCells) return value;
    if (value.charCodeAt(0) !== QUOTE) return value === 'null' ? '' : value;
    return unquoted(this.isAmbiguous(row) ? value.trimEnd() : value);
  }

  json(row: number): string {
    const value = valueIn(this.rows[row]!, this.place);
    return this.hasCells ? `"${escaped(value)}"` : value;
  }

  isString(row: number): boolean {
    return this.hasCells || valueIn(this.rows[row]!, this.place).charCodeAt(0) === QUOTE;
  }

  isAmbiguous(row: number): boolean {
    if (this.hasCells) return false;
    const json = valueIn(this.rows[row]!, this.place);
    return json.charCodeAt(json.length - 1) === BLANK;
  }
}
