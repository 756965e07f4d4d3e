import { CapError } from 'capdag/sdk';

import { quote } from '../../common/strings.js';
import { identifier } from './column-type.js';
import { ColumnUses, type SyntaxNode } from './column-uses.js';
import type { SqlColumn } from './columns.js';
import { keyColumns } from './key-columns.js';
import type { StagedTable } from './staged-table.js';

type RowsOf = <Row>(select: string) => Promise<Row[]>;

/**
 * A column of numbers has one scale, so the cells 401 and 250.1, which may be codes, would come back as
 * 401.00 and 250.10. It is read as text only if no part of the query depends on its type.
 */
export class Spellings {
  /** Marks the cells that pass through the query as text, and are numbers again in the result. */
  private readonly mark = Math.random().toString(36).slice(2).padEnd(10, '_');
  private readonly edits = new Map<string, [pattern: RegExp, replacement: string]>();

  /** Decides how each column is read. It throws if the query would merge two spellings. */
  async learn(
    tables: readonly StagedTable[],
    query: string,
    tree: SyntaxNode,
    rowsOf: RowsOf,
  ): Promise<void> {
    const [uses, keys] = [new ColumnUses(tree), keyColumns(query, tree)];
    for (const table of tables) {
      for (const column of table.respeltColumns) {
        const { names, isShown, isCast, isUsed } = uses.of(column.name);
        const { isIrregular, minScale } = column.type;
        if (!isShown && !isCast && !isUsed) continue;
        const mayBeText = !isUsed && table.isAllCsv;
        if (mayBeText && isCast) column.textPrefix = '';
        else if (!isIrregular) for (const name of names) this.trimZeros(name, minScale);
        else {
          if (['*', ...names].some((name) => keys.has(name)))
            await refuseClash(table, column, rowsOf);
          if (mayBeText && isShown) this.passAsText(column);
        }
      }
    }
  }

  /** Rows of the result. Only the spelling of a number changes, never its value. */
  restore(json: string): string {
    for (const [pattern, replacement] of this.edits.values())
      json = json.replace(pattern, replacement);
    return json;
  }

  private passAsText(column: SqlColumn): void {
    column.textPrefix = this.mark;
    this.edit(`"${this.mark}(-?\\d[^"]*)"`, '$1');
    // JSON needs the 0 that `.5` lacks.
    this.edit(`"${this.mark}(-?)([^"]*)"`, '$010$2');
  }

  /** No cell of the column ends with a zero beyond `minScale` places. */
  private trimZeros(field: string, minScale: number): void {
    const key = JSON.stringify(field).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const whole = `[{,]${key}:-?\\d+`;
    if (minScale === 0) this.edit(`(${whole})\\.0+(?=[,}])`, '$1');
    this.edit(`(${whole}\\.\\d{${minScale || 1},}?)0+(?=[,}])`, '$1');
  }

  private edit(pattern: string, replacement: string): void {
    this.edits.set(pattern, [new RegExp(pattern, 'gi'), replacement]);
  }
}

/** Two spellings of one number may be two codes or one price, and only the user knows which. */
async function refuseClash(table: StagedTable, column: SqlColumn, rowsOf: RowsOf): Promise<void> {
  const { name, type } = column;
  column.textPrefix = '';
  const cells = `select distinct ${identifier(name)} as cell from (${table.select()})`;
  column.textPrefix = undefined;
  const [clash] = await rowsOf<{ first: string; last: string }>(
    `select min(cell) as first, max(cell) as last from (${cells}) where cell is not null
    group by try_cast(cell as ${type.sql()}) having count(*) > 1 order by first limit 1`,
  );
  if (clash === undefined) return;
  const written = /^\w+$/.test(name) ? name : identifier(name);
  throw new CapError(
    `the column ${quote(name)} has ${quote(clash.first)} and ${quote(clash.last)}, which the query would merge`,
    {
      code: 'AMBIGUOUS_NUMBER',
      hint: `in place of ${written}, write ${written}::double if they are one number, or ${written}::varchar everywhere if they are two codes; or put \`csv-rows\` first, whose cells stay text`,
    },
  );
}
