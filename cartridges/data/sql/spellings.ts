import { CapError } from 'capdag/sdk';

import { unquoted } from '../../common/json-text.js';
import { quote } from '../../common/strings.js';
import { identifier, literal } from './column-type.js';
import type { ColumnUses } from './column-uses.js';
import type { SqlColumn } from './columns.js';
import type { StagedTable } from './staged-table.js';

/*
 * A column of numbers has one scale, so the cells 401 and 250.1 would come back as 401.00 and 250.10.
 * They may be codes. The query decides whether they are read as text, and if not, its result gets
 * them back as they were written.
 */

/** More spellings than this are not kept in memory, and those cells come back in their shortest form. */
const MAX_SPELLINGS = 100_000;
const FRACTION_FIELD = /([{,])("[^"\\]*(?:\\.[^"\\]*)*"):(-?\d+(?:\.\d+|(?=e))(?:e[+-]?\d+)?)/g;

type RowsOf = <Row>(select: string) => Promise<Row[]>;

interface Spelling {
  /** The decimal places that every cell has. */
  readonly minScale: number;
  /** By their shortest form, the cells that are written in another. */
  readonly others: Map<string, string>;
}

/** Keeps the cells of CSV files that look like numbers as they were written. */
export class Spellings {
  /** By the result's field, in lower case. */
  private readonly byField = new Map<string, Spelling>();

  /** Makes text of the columns that need it. It throws if the query needs one as both. */
  async learn(tables: readonly StagedTable[], uses: ColumnUses, rowsOf: RowsOf): Promise<void> {
    // Those of the same name in both tables are treated alike, since they may be joined.
    const byName = new Map<string, [StagedTable, SqlColumn][]>();
    for (const table of tables) {
      for (const column of table.numberColumns) {
        const name = column.name.toLowerCase();
        byName.set(name, [...(byName.get(name) ?? []), [table, column]]);
      }
    }
    for (const columns of byName.values()) {
      const [, { name }] = columns[0]!;
      const used = uses.of(name);
      const isOnlyComputed = !used.has('text') && !used.has('value');
      if (isOnlyComputed || columns.every(([, { type }]) => type.keepsCells)) continue;
      const rows: Spelt[][] = [];
      for (const [table, column] of used.has('text') ? [] : columns)
        rows.push(column.type.isIrregular ? await othersIn(table, column, rowsOf) : []);
      const clash = rows.flat().find(({ first, last }) => first !== last);
      if (!used.has('text') && !clash) this.add(uses.namesOf(name), columns[0]![1], rows[0]!);
      else if (used.has('number')) throw ambiguous(name, clash);
      else for (const [, { type }] of columns) type.kind = 'string';
    }
  }

  /** A row of the result. Only the spelling of a number changes, never its value. */
  restore(json: string): string {
    if (this.byField.size === 0) return json;
    return json.replace(FRACTION_FIELD, (all, before: string, key: string, number: string) => {
      const spelling = this.byField.get(unquoted(key).toLowerCase());
      if (spelling === undefined) return all;
      const plain = shortest(number, spelling.minScale);
      return `${before}${key}:${spelling.others.get(plain) ?? plain}`;
    });
  }

  private add(
    fields: Iterable<string>,
    { type: { minScale } }: SqlColumn,
    rows: readonly Spelt[],
  ): void {
    const others = new Map(rows.map(({ value, first }) => [shortest(value, minScale), first]));
    for (const field of fields) this.byField.set(field, { minScale, others });
  }
}

interface Spelt {
  /** As the result would have it. */
  readonly value: string;
  readonly first: string;
  readonly last: string;
}

/** The values that some cell does not write in their shortest form. Any with two spellings come first. */
function othersIn(table: StagedTable, { name, type }: SqlColumn, rowsOf: RowsOf): Promise<Spelt[]> {
  const isOther = literal(`^-?\\d+(\\.\\d{${type.minScale},}0|[eE]\\d+)$`);
  return rowsOf(`select to_json(n)::varchar as value, min(cell) as first, max(cell) as last
    from (select cell, try_cast(cell as ${type.sql()}) as n
      from (select trim(${identifier(name)}) as cell from (${table.selectCells()})))
    group by n having bool_or(regexp_matches(cell, ${isOther}))
    order by first = last, n limit ${MAX_SPELLINGS}`);
}

/** With no zero at the end of its fraction, beyond so many places. */
function shortest(number: string, minScale: number): string {
  if (number.includes('e')) return number;
  const [whole, fraction = ''] = number.split('.');
  const kept = fraction.replace(/0+$/, '').padEnd(minScale, '0');
  return kept === '' ? whole! : `${whole}.${kept}`;
}

function ambiguous(name: string, clash: Spelt | undefined): CapError {
  const problem = clash
    ? `has ${quote(clash.first)} and ${quote(clash.last)}, which are two codes or one number`
    : 'is used both as text and as a number';
  const column = /^\w+$/.test(name) ? name : identifier(name);
  return new CapError(`the column ${quote(name)} ${problem}`, {
    code: 'AMBIGUOUS_NUMBER',
    hint: `wherever the query orders it or computes with it, write ${column}::varchar or ${column}::double; or put \`csv-rows\` first, whose cells stay text`,
  });
}
