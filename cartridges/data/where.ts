import { cap, CapError, type Item } from 'capdag/sdk';

import { badArgument } from '../common/arguments.js';
import { compareNumbers, isNumber } from '../common/decimal.js';
import { Field } from '../common/field.js';
import { withPaths } from '../common/paths.js';
import { patternCompiler } from '../common/pattern.js';
import { JsonRecord } from '../common/record.js';
import { quote } from '../common/strings.js';
import { RECORDS_IN, RECORDS_OUT } from './records.js';

interface Conditions {
  readonly equals?: string;
  readonly matches?: string;
  readonly above?: string;
  readonly below?: string;
}

type Test = (cell: string, record: JsonRecord, name: string) => boolean;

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
    above: { description: 'It is a number greater than this.' },
    below: { description: 'It is a number less than this.' },
    invert: { default: false, description: 'Keep the other records instead.' },
  },
  start(args, call) {
    const field = new Field(args.field);
    const tests = testsOf(args, field);
    return withPaths([field], call, {
      item(item) {
        const record = new JsonRecord(item);
        const name = field.nameIn(record);
        if (name === undefined) return args.invert ? call.emit(item) : undefined;
        const cell = record.cell(name);
        const meets = tests.every((test) => test(cell, record, name));
        return meets === args.invert ? undefined : call.emit(item);
      },
      end: () => field.checkFound(),
    });
  },
});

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

const compare = (a: string, b: string): number => compareNumbers(a, Number(a), b, Number(b));

/** The string "007" is not 7, but the number 7.0 is. */
function equalTo(wanted: string): Test {
  if (!isNumber(wanted)) return (cell) => cell === wanted;
  return (cell, record, name) =>
    cell === wanted || (!record.isString(name) && isNumber(cell) && compare(cell, wanted) === 0);
}

function beyond(side: 'above' | 'below', bound: string, field: Field): Test {
  if (!isNumber(bound)) throw badArgument(side, `must be a number, not ${quote(bound)}`);
  return (cell, record, name) => {
    if (cell.trim() === '') return false;
    return compare(field.numberIn(record, name), bound) === (side === 'above' ? 1 : -1);
  };
}
