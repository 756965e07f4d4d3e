import { CapError } from 'capdag/sdk';

import { quote } from '../../common/strings.js';
import { identifier } from './column-type.js';
import { ColumnUses, type SyntaxNode } from './column-uses.js';
import type { SqlColumn } from './columns.js';
import { keyColumns } from './key-columns.js';
import type { StagedTable } from './staged-table.js';

/** A fraction that ends with a zero. It captures the digits before the zeros, and the field's name. */
const PADDED_FRACTION = /\.(\d*?)0+(?=[,}])(?<=[{,]"([^"\\]*)":-?\d+\.\d+)/g;

type RowsOf = <Row>(select: string) => Promise<Row[]>;

/**
 * A column of numbers has one scale, so the cells 401 and 250.1, which may be codes, would come back as
 * 401.00 and 250.10. It is read as text only if no part of the query depends on its type.
 */
export class Spellings {
  /** Marks the cells that pass through the query as text, and are numbers again in the result. */
  private readonly mark = Math.random().toString(36).slice(2).padEnd(10, '_');
  private hasMarks = false;
  /** By field, in lower case: the decimal places beyond which no cell of its column ends with a zero. */
  private readonly minScales = new Map<string, number>();

  /** Decides how each column is read. It throws if the query would merge two spellings. */
  async learn(
    tables: readonly StagedTable[],
    query: string,
    tree: SyntaxNode,
    rowsOf: RowsOf,
  ): Promise<void> {
    const [uses, keys] = [
      new ColumnUses(query, tree),
      keyColumns(query, tree, sharedNamesOf(tables)),
    ];
    for (const table of tables) {
      const merged: SqlColumn[] = [];
      const marked: SqlColumn[] = [];
      for (const column of table.respeltColumns) {
        const { names, isShown, isCast, isUsed } = uses.of(column.name);
        const { isIrregular, minScale } = column.type;
        const mayBeText = !isUsed && table.isAllCsv;
        const isKey = ['*', ...names].some((name) => keys.has(name));
        if (mayBeText && isCast) column.textPrefix = '';
        else if (isCast) throw castRefusal(column);
        else if (isIrregular) {
          if (isKey) merged.push(column);
          if (mayBeText && isShown) marked.push(column);
        } else if (isShown || isUsed) {
          const own = names.filter((name) => hasOneSpelling(name, minScale, tables, uses));
          if (mayBeText && !isKey && own.length < names.length) marked.push(column);
          else for (const name of own) this.minScales.set(name, minScale);
        }
      }
      if (merged.length > 0) await refuseClash(table, merged, rowsOf);
      for (const column of marked) column.textPrefix = this.mark;
      this.hasMarks ||= marked.length > 0;
    }
  }

  /** Rows of the result. Only the spelling of a number changes, never its value. */
  restore(json: string): string {
    if (this.minScales.size > 0)
      json = json.replace(PADDED_FRACTION, (all, digits: string, field: string) => {
        const kept = digits.padEnd(this.minScales.get(field.toLowerCase()) ?? all.length - 1, '0');
        return kept.length >= all.length ? all : kept && `.${kept}`;
      });
    if (!this.hasMarks) return json;
    // JSON needs the 0 that `.5` lacks.
    return json
      .replace(new RegExp(`"${this.mark}(-?\\d[^"]*)"`, 'g'), '$1')
      .replace(new RegExp(`"${this.mark}(-?)([^"]*)"`, 'g'), '$010$2');
  }
}

/** The columns on which a `natural join` may match, in lower case. A lone table is joined to itself. */
function sharedNamesOf(tables: readonly StagedTable[]): string[] {
  const lists = tables.flatMap(({ knownColumns }) =>
    knownColumns ? [knownColumns.map(({ name }) => name.toLowerCase())] : [],
  );
  return lists.flat().filter((name) => lists.every((list) => list.includes(name)));
}

/** Whether every column that may give the field `name` pads its numbers to `minScale`, and no further. */
function hasOneSpelling(
  name: string,
  minScale: number,
  tables: readonly StagedTable[],
  uses: ColumnUses,
): boolean {
  const agrees = ({ name: column, type }: SqlColumn): boolean =>
    type.kind !== 'number' ||
    (!type.isIrregular && type.minScale === minScale) ||
    !uses.of(column).names.includes(name);
  return !uses.isComputed(name) && tables.every((table) => table.knownColumns?.every(agrees));
}

/** The cast would give the text of the number, where the user may mean that of the cell. */
function castRefusal({ name, type }: SqlColumn): CapError {
  const written = asWritten(name);
  return new CapError(
    `the column ${quote(name)} is cast to text, but may also be used as a number, so its cells would be respelt`,
    {
      code: 'AMBIGUOUS_NUMBER',
      hint: `for the cells as written, put \`csv-rows\` first, or write ${written}::varchar at every use, with another alias and no inner \`*\`; for the text of the numbers, write ${written}::${type.sql().toLowerCase()}::varchar`,
    },
  );
}

function asWritten(name: string): string {
  return /^\w+$/.test(name) ? name : identifier(name);
}

/** Two spellings of one number may be two codes or one price, and only the user knows which. */
async function refuseClash(
  table: StagedTable,
  columns: readonly SqlColumn[],
  rowsOf: RowsOf,
): Promise<void> {
  for (const column of columns) column.textPrefix = '';
  const cells = `select distinct unnest([${[...columns.keys()].join()}]) as place,
    unnest([${columns.map(({ name }) => identifier(name)).join()}]) as cell from (${table.select()})`;
  for (const column of columns) column.textPrefix = undefined;
  const values = columns.map(
    ({ type }, at) => `when ${at} then try_cast(cell as ${type.sql()})::varchar`,
  );
  const [clash] = await rowsOf<{ place: number; first: string; last: string }>(
    `select place, min(cell) as first, max(cell) as last from (${cells}) where cell is not null
    group by place, case place ${values.join(' ')} end having count(*) > 1 order by all limit 1`,
  );
  if (clash === undefined) return;
  const { name } = columns[clash.place]!;
  const written = asWritten(name);
  throw new CapError(
    `the column ${quote(name)} has ${quote(clash.first)} and ${quote(clash.last)}, which the query would merge`,
    {
      code: 'AMBIGUOUS_NUMBER',
      hint: `in place of ${written}, write ${written}::double if they are one number, or ${written}::varchar everywhere if they are two codes; or put \`csv-rows\` first, whose cells stay text`,
    },
  );
}
