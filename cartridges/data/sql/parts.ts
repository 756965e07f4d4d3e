import { appendFileSync } from 'node:fs';

import type { Call } from 'capdag/sdk';

import { noRoom } from '../../common/no-room.js';
import { identifier, literal } from './column-type.js';
import type { SqlColumn, Columns } from './columns.js';

const BLOCK_CHARACTERS = 1 << 16;
const MIN_OBJECT_BYTES = 1 << 20;

/** A temporary file, which is written a block at a time. */
export class StagedFile {
  readonly path: string;
  private pending = '';

  constructor(call: Call) {
    this.path = call.scratch();
  }

  add(text: string): void {
    this.pending += text;
    if (this.pending.length >= BLOCK_CHARACTERS) this.flush();
  }

  flush(bytes: string | Buffer = this.pending): void {
    this.pending = '';
    try {
      appendFileSync(this.path, bytes);
    } catch (thrown) {
      throw noRoom(thrown);
    }
  }
}

/** Some rows of a table, in a file that DuckDB can read. */
export type Part = { readonly file: StagedFile } & (
  | { readonly format: 'parquet' }
  | { readonly format: 'csv'; readonly delimiter: string; readonly columns: readonly SqlColumn[] }
  | { readonly format: 'json'; readonly columns: Columns; longest: number }
);

/** A query for the rows of all the parts in order, unless they have no column. */
export function selectOf(parts: readonly Part[]): string | undefined {
  const readers: { reader: string; options: string; paths: string[] }[] = [];
  for (const part of parts) {
    const [reader, options] = readerOf(part) ?? [];
    if (reader === undefined || options === undefined) continue;
    const last = readers.at(-1);
    const path = literal(part.file.path);
    if (last?.reader === reader && last.options === options) last.paths.push(path);
    else readers.push({ reader, options, paths: [path] });
  }
  const selects = readers.map(
    ({ reader, options, paths }) =>
      `${reader}([${paths.join()}], hive_partitioning=false, ${options})`,
  );
  return selects.join(' union all by name ') || undefined;
}

function readerOf(part: Part): [reader: string, options: string] | undefined {
  if (part.format === 'parquet') return ['select * from read_parquet', 'union_by_name=true'];
  const [columns, areCells] =
    part.format === 'csv' ? [part.columns, true] : [part.columns.all, part.columns.areCells];
  if (columns.length === 0) return undefined;
  const values = columns.map((each) => `${valueOf(each, areCells)} as ${identifier(each.name)}`);
  const types = columns.map(
    ({ name, type }) => `${literal(name)}:${literal(areCells ? 'VARCHAR' : type.sql(true))}`,
  );
  // A character of a JavaScript string takes up to three bytes.
  const layout =
    part.format === 'csv'
      ? `header=false, delim=${literal(part.delimiter)}, quote='"', escape='"'`
      : `format='newline_delimited', maximum_object_size=${Math.max(MIN_OBJECT_BYTES, 4 * part.longest)}`;
  return [
    `select ${values.join()} from read_${part.format}`,
    `auto_detect=false, columns={${types.join()}}, ${layout}`,
  ];
}

function valueOf({ name, type, textPrefix }: SqlColumn, isCell: boolean): string {
  // With no type, it suits any function and any comparison.
  if (type.kind === 'null') return 'null';
  const [column, wanted] = [identifier(name), type.sql()];
  if (!isCell) return `${column}::${wanted}`;
  if (textPrefix !== undefined) return `${literal(textPrefix)} || nullif(trim(${column}), '')`;
  const isText = wanted === 'VARCHAR' || wanted === 'JSON';
  // Every cell of a column of numbers is a number or blank.
  return isText ? `nullif(${column}, '')` : `try_cast(${column} as ${wanted})`;
}
