import { cap, type Item } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { Decimal, isNumber } from '../common/decimal.js';
import { emitPaced } from '../common/emit.js';
import { Field } from '../common/field.js';
import { escaped } from '../common/flat-json.js';
import { GroupTable } from '../common/group-table.js';
import { withPaths } from '../common/paths.js';
import { AMBIGUOUS, JsonRecord, recordItem } from '../common/record.js';
import { copyOf } from '../common/strings.js';
import { RECORDS_IN } from './records.js';

const FOLDS = {
  sum: (total: Decimal, next: Decimal) => total.plus(next),
  mean: (total: Decimal, next: Decimal) => total.plus(next),
  min: (least: Decimal, next: Decimal) => (next.compare(least) < 0 ? next : least),
  max: (most: Decimal, next: Decimal) => (next.compare(most) > 0 ? next : most),
};

type Statistic = keyof typeof FOLDS;
/** `spelling` is the key as it first came, where that is not how it is looked up. */
type GroupTotals = { count: number; spelling?: string } & Partial<Record<Statistic, Decimal>>;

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
      args[name] === undefined ? [] : [{ name, field: new Field(args[name]) }],
    );
    if (args.by === 'count' || wanted.some(({ name }) => name === args.by)) {
      const hint = 'write it in another letter case, as in by="Count": that finds it too';
      throw badArgument('by', `names the field \`${args.by}\`, which the result needs`, hint);
    }
    const groups = new GroupTable<GroupTotals>(() => ({ count: 0 }));
    const recordOf = ([key, totals]: [string, GroupTotals]): Item =>
      recordItem([
        [args.by, totals.spelling ?? key],
        ['count', String(totals.count)],
        ...wanted.map(({ name }) => [name, figure(name, totals)] as const),
      ]);
    return withPaths([by, ...wanted.map(({ field }) => field)], call, {
      item(item) {
        const record = new JsonRecord(item);
        const byName = by.nameIn(record);
        const spelling = byName === undefined ? 'null' : keyIn(record, byName);
        // Equal numbers, such as 1 and 1.0, make one group.
        const key = isNumber(spelling) ? Decimal.of(spelling).toString() : spelling;
        const totals = groups.of(key);
        if (totals.count++ === 0 && spelling !== key) totals.spelling = copyOf(spelling);
        if (byName !== undefined && record.isAmbiguous(byName))
          totals.spelling = copyOf(key + AMBIGUOUS);
        for (const { name, field } of wanted) {
          const [known, next] = [totals[name], numberIn(record, field)];
          totals[name] = known === undefined ? next : FOLDS[name](known, next);
        }
      },
      end() {
        by.checkFound();
        return emitPaced(call, groups.states, recordOf);
      },
    });
  },
});

/** The group's key, as JSON. */
function keyIn(record: JsonRecord, name: string): string {
  const cell = record.cell(name);
  return record.isString(name) ? `"${escaped(cell)}"` : cell || 'null';
}

function numberIn(record: JsonRecord, field: Field): Decimal {
  const name = field.nameIn(record);
  if (name === undefined) throw field.missing('a record has no', record);
  return Decimal.of(field.numberIn(record, name));
}

function figure(name: Statistic, totals: GroupTotals): string {
  return name === 'mean' ? totals[name]!.over(totals.count) : totals[name]!.toString();
}
