import { cap, type Item, rawItem } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { Decimal, isNumber } from '../common/decimal.js';
import { emitPaced } from '../common/emit.js';
import { Field } from '../common/field.js';
import { GroupTable } from '../common/group-table.js';
import { AMBIGUOUS, escaped, objectJson } from '../common/json-text.js';
import { withPaths } from '../common/paths.js';
import { recordsIn } from '../common/read-records.js';
import type { RecordColumn, Records } from '../common/record.js';
import { copyOf } from '../common/strings.js';
import { RECORDS_IN } from './records.js';

const FOLDS = {
  sum: (total: Decimal, next: Decimal) => total.plus(next),
  mean: (total: Decimal, next: Decimal) => total.plus(next),
  min: (least: Decimal, next: Decimal) => (next.compare(least) < 0 ? next : least),
  max: (most: Decimal, next: Decimal) => (next.compare(most) > 0 ? next : most),
};

type Statistic = keyof typeof FOLDS;

interface Wanted {
  readonly name: Statistic;
  readonly field: Field;
  readonly fold: (typeof FOLDS)[Statistic];
}

interface GroupTotals {
  count: number;
  /** The key's JSON as it first came, where that does not follow from the key. */
  spelling: string | undefined;
  /** One for each statistic that is wanted. */
  readonly figures: Decimal[];
}

/** Most keys are strings, and are looked up as they are. Any other is its JSON after this mark. */
const JSON_MARK = '\0';

export const group = cap<Item, { by: string } & Partial<Record<Statistic, string>>>({
  description: 'Gives a record for each value of a field, with a count and statistics.',
  in: RECORDS_IN,
  out: { type: 'json', sequence: true },
  args: {
    by: { required: true, description: 'The field whose values make the groups.' },
    sum: { description: 'A field to add up.' },
    mean: { description: 'A field to take the mean of.' },
    min: { description: 'A field to find the least of.' },
    max: { description: 'A field to find the greatest of.' },
  },
  start(args, call) {
    const by = new Field(args.by);
    const wanted = (Object.keys(FOLDS) as Statistic[]).flatMap((name) =>
      args[name] === undefined ? [] : [{ name, field: new Field(args[name]), fold: FOLDS[name] }],
    );
    if (args.by === 'count' || wanted.some(({ name }) => name === args.by)) {
      const hint = 'write it in another letter case, as in by="Count": that finds it too';
      throw badArgument('by', `names the field \`${args.by}\`, which the result needs`, hint);
    }
    const groups = new GroupTable<GroupTotals>(() => ({
      count: 0,
      spelling: undefined,
      figures: new Array<Decimal>(wanted.length),
    }));
    const recordOf = ([key, { spelling, count, figures }]: [string, GroupTotals]): string =>
      objectJson([
        [args.by, spelling ?? jsonOf(key)],
        ['count', String(count)],
        ...wanted.map(
          ({ name }, at) =>
            [name, name === 'mean' ? figures[at]!.over(count) : figures[at]!.toString()] as const,
        ),
      ]);
    const fields = [by, ...wanted.map(({ field }) => field)];
    return withPaths(fields, call, {
      items(batch) {
        for (const records of recordsIn(batch, fields)) addUp(records, by, wanted, groups);
      },
      end() {
        by.checkFound();
        return emitPaced(call, groups.keys.entries(), ([at, key]) =>
          rawItem(recordOf([key, groups.states[at]!])),
        );
      },
    });
  },
});

function addUp(
  records: Records,
  by: Field,
  wanted: readonly Wanted[],
  groups: GroupTable<GroupTotals>,
): void {
  const keys = by.columnIn(records);
  const columns: RecordColumn[] = [];
  for (let row = 0; row < records.length; row++) {
    const totals = keys ? groupOf(keys, row, groups) : groups.of(`${JSON_MARK}null`);
    const isFirst = totals.count++ === 0;
    for (let at = 0; at < wanted.length; at++) {
      const { field, fold } = wanted[at]!;
      const next = field.decimalIn((columns[at] ??= requiredIn(records, field)), row);
      totals.figures[at] = isFirst ? next : fold(totals.figures[at]!, next);
    }
  }
}

function requiredIn(records: Records, field: Field): RecordColumn {
  const column = field.columnIn(records);
  if (column === undefined) throw field.missing('a record has no', records.first);
  return column;
}

function groupOf(keys: RecordColumn, row: number, groups: GroupTable<GroupTotals>): GroupTotals {
  const cell = keys.cell(row);
  if (keys.isString(row)) {
    const key = cell.startsWith(JSON_MARK) ? `${JSON_MARK}"${escaped(cell)}"` : cell;
    const totals = groups.of(key);
    if (keys.isAmbiguous(row)) totals.spelling = copyOf(jsonOf(key) + AMBIGUOUS);
    return totals;
  }
  // Equal numbers, such as 1 and 1.0, make one group.
  const json = isNumber(cell) ? Decimal.of(cell).toString() : cell || 'null';
  const totals = groups.of(JSON_MARK + json);
  if (totals.count === 0 && cell !== '' && cell !== json) totals.spelling = copyOf(cell);
  return totals;
}

function jsonOf(key: string): string {
  return key.startsWith(JSON_MARK) ? key.slice(1) : `"${escaped(key)}"`;
}
