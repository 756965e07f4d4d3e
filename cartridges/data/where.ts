import { cap, CapError, type Item } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { compareNumbers, isNumber, nearestDouble } from '../common/decimal.js';
import { Field } from '../common/field.js';
import { withPaths } from '../common/paths.js';
import { patternCompiler } from '../common/pattern.js';
import { recordsIn } from '../common/read-records.js';
import type { RecordColumn } from '../common/record.js';
import { quote } from '../common/strings.js';
import { compareTimes, type IsoTime, isoTime } from './iso-time.js';
import { RECORDS_IN, RECORDS_OUT } from './records.js';

interface Conditions {
  readonly equals?: string;
  readonly matches?: string;
  readonly above?: string;
  readonly below?: string;
}

type Test = (cell: string, column: RecordColumn, row: number) => boolean;

const compile = patternCompiler('matches');

export const where = cap<Item, Conditions & { field: string; invert: boolean }>({
  description: 'Keeps the records whose field meets every condition given.',
  in: RECORDS_IN,
  out: RECORDS_OUT,
  args: {
    field: { required: true, description: 'The field to look at.' },
    equals: { suggested: true, description: 'It is this text, or this JSON number.' },
    matches: { description: 'This regular expression matches it.' },
    // Text, because a number argument is a double.
    above: { description: 'It is a number greater than this, or a later date.' },
    below: { description: 'It is a number less than this, or an earlier date.' },
    invert: { default: false, description: 'Keep the other records instead.' },
  },
  start(args, call) {
    const field = new Field(args.field);
    const tests = testsOf(args, field);
    return withPaths([field], call, {
      async items(batch) {
        const kept: number[] = [];
        let position = 0;
        try {
          for (const records of recordsIn(batch, [field])) {
            const column = field.columnIn(records);
            for (let row = 0; row < records.length; row++, position++)
              if ((column !== undefined && meetsAll(tests, column, row)) !== args.invert)
                kept.push(position);
          }
        } finally {
          // The records before a bad one are still given.
          await call.emit(batch.pick(kept));
        }
      },
      end: () => field.checkFound(),
    });
  },
});

function meetsAll(tests: readonly Test[], column: RecordColumn, row: number): boolean {
  const cell = column.cell(row);
  for (const test of tests) if (!test(cell, column, row)) return false;
  return true;
}

function testsOf({ equals, matches, above, below }: Conditions, field: Field): Test[] {
  const tests: Test[] = [];
  if (equals !== undefined) tests.push(equalTo(equals));
  if (matches !== undefined) {
    const pattern = compile(matches);
    tests.push((cell) => pattern.test(cell));
  }
  if (above !== undefined) tests.push(beyond('above', above, field));
  if (below !== undefined) tests.push(beyond('below', below, field));
  if (tests.length > 0) return tests;
  const message = 'a condition is missing: `equals`, `matches`, `above` or `below`';
  throw new CapError(message, { code: 'MISSING_ARGUMENT' });
}

/** Orders a number against this one. */
function comparerTo(other: string): (number: string) => number {
  const near = nearestDouble(other);
  return (number) => compareNumbers(number, nearestDouble(number), other, near);
}

/** The string "007" is not 7, but the number 7.0 is. */
function equalTo(wanted: string): Test {
  if (!isNumber(wanted)) return (cell) => cell === wanted;
  const compare = comparerTo(wanted);
  return (cell, column, row) =>
    cell === wanted || (!column.isString(row) && isNumber(cell) && compare(cell) === 0);
}

function beyond(side: 'above' | 'below', bound: string, field: Field): Test {
  const order = side === 'above' ? 1 : -1;
  const time = isoTime(bound);
  if (time)
    return (cell) => cell.trim() !== '' && compareTimes(timeIn(cell, field), time) === order;
  if (!isNumber(bound))
    throw badArgument(side, `must be a number, or a date such as 2024-01-31, not ${quote(bound)}`);
  const compare = comparerTo(bound);
  return (cell, column, row) =>
    cell.trim() !== '' && compare(field.numberIn(column, row, cell)) === order;
}

function timeIn(cell: string, { name }: Field): IsoTime {
  const time = isoTime(cell);
  if (time) return time;
  throw new CapError(`${quote(cell)} in the field ${quote(name)} is not a date`, {
    code: 'NOT_A_DATE',
    hint: 'write it as 2024-01-31 or 2024-01-31T09:30:00Z; `sql` reads other forms with strptime',
  });
}
