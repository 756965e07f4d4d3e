import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { JsonRow } from '../../cartridges/common/json-row.js';
import { escaped } from '../../cartridges/common/json-text.js';
import { recordOf } from '../../cartridges/common/read-records.js';
import { Layout, RecordBlock } from '../../cartridges/common/record-block.js';
import { JsonRecord, type Records } from '../../cartridges/common/record.js';
import { endOfFlatRecord, shapedRecordAt } from '../../cartridges/common/shapes.js';
import { JsonSplitter } from '../../cartridges/data/json/splitter.js';
import { Stage } from '../support/stage.js';
import { linesOf } from './cases.js';

const RUNS = { seed: 1, numRuns: 3000 };
const NAMES = ['id', 'a.b(', '__proto__', 'é"\\'];
const text = fc.string({ unit: fc.constantFrom(...'a"\\/u0\n\t\x01é😀', '\ud800') });
const scalar = fc.oneof(
  text.map((each) => JSON.stringify(each)),
  fc.constantFrom('null', 'true', '-0', '1.50', '1E+400', '12345678901234567890', '"\\u00e9\\/"'),
);
const flat = fc
  .tuple(...NAMES.map(() => scalar))
  .map(
    (values) => `{${values.map((value, at) => `${JSON.stringify(NAMES[at])}:${value}`).join()}}`,
  );
/** Its gaps are `~`. */
const nested = fc
  .tuple(scalar, fc.array(scalar, { maxLength: 2 }), scalar)
  .map(
    ([id, list, deep]) => `{"id":~${id},~"7":~[${list.join(',~')}],~"o":~{"a b":~[{},~${deep}]}}`,
  );
const withGaps = (gap: string) => nested.map((json) => json.replaceAll('~', gap));
const KINDS = { flat, nested: withGaps(''), spaced: withGaps(' ') };

function read(records: Records) {
  const members = records.names.map((name) => {
    const column = records.column(name);
    return [name, column.isString(0), column.cell(0), column.json(0), column.isAmbiguous(0)];
  });
  return [members, records.has('id'), records.has('toString')];
}

for (const [kind, record] of Object.entries(KINDS)) {
  test(`a ${kind} record of a known shape reads as one that is parsed`, () => {
    let known = 0;
    const same = (json: string) => {
      const records = recordOf(json);
      known += Number(records instanceof RecordBlock);
      assert.deepEqual(read(records), read(new JsonRecord(json)));
    };
    fc.assert(fc.property(record, same), RUNS);
    assert.ok(known > RUNS.numRuns / 2, `${known} were known`);
  });

  test(`nothing that JSON.parse refuses passes for a ${kind} record`, () => {
    const damaged = fc
      .tuple(record, fc.nat(), fc.nat(2), fc.constantFrom('', ...'"\\,:}]{[ 0.e-\n'))
      .map(([json, at, count, put]) => [...json].toSpliced(at % json.length, count, put).join(''));
    const isValidIfTaken = (json: string) => {
      const end = shapedRecordAt(json, 0)?.row.end ?? endOfFlatRecord(json, 0);
      if (end !== undefined) assert.doesNotThrow(() => JSON.parse(json.slice(0, end)));
    };
    fc.assert(fc.property(damaged, isValidIfTaken), RUNS);
  });
}

test('the values of a row are found in any order, and its text is scanned at most twice', (t) => {
  const values = Array.from(
    { length: 200 },
    (_, at) => [`${at}`, `"${at},"`, `[${at},{}]`][at % 3],
  );
  const json = ` {${values.map((value) => `"a":${value}`).join()}}`;
  const distances = values.map(() => ',"a":'.length);
  const inOrder = (places: number[]) => {
    const row = new JsonRow(json, 1, json.length, distances, false);
    return places.every((at) => row.valueAt(at + 1) === values[at]);
  };
  fc.assert(fc.property(fc.array(fc.nat(values.length - 1)), inOrder), RUNS);
  const { mock } = t.mock.method(String.prototype, 'charCodeAt');
  assert.ok(inOrder([...values.keys()].reverse()));
  assert.ok(mock.callCount() < 3 * json.length);
});

test('a run of spaced records is made compact, and its lines are counted', () => {
  const records = fc.sample(nested, { seed: 1, numRuns: 500 });
  const spaced = records.map((json) => json.replaceAll('~', ' '));
  const compact = records.map((json) => json.replaceAll('~', ''));
  for (const text of [spaced.join('\r\n'), `[${spaced.join(',\n  ')}]`]) {
    const splitter = new JsonSplitter();
    assert.deepEqual([...splitter.push(text)], compact);
    assert.throws(() => [...splitter.end('\n}')], /line 501 /);
  }
});

test('a block of cells reads as its JSON does', () => {
  const same = (cells: string[]) => {
    const block = new RecordBlock(Layout.ofCells(NAMES), [cells]);
    assert.deepEqual(read(block), read(new JsonRecord(block.texts()[0]!)));
  };
  fc.assert(fc.property(fc.tuple(...NAMES.map(() => text)), same), RUNS);
});

test('the records of a block that come before a bad one are given', async (t) => {
  const stage = new Stage(t);
  const numbers = Array.from({ length: 100 }, (_, at) => String(at + 1));
  stage.write({
    'cell.csv': linesOf('n', ...numbers, 'x', '1'),
    'row.csv': linesOf('n,', ...numbers.map((n) => `${n},`), '1,2,3', '1,'),
  });
  const runs = [
    [
      /"x" in the field/,
      await stage.run('t -> csv-rows -> r\n(r, field="n", above=0) -> where -> w', ['cell.csv']),
    ],
    [/line 102/, await stage.run('(t, delimiter=",") -> csv-rows -> r', ['row.csv'])],
  ] as const;
  for (const [message, { stdout, stderr }] of runs) {
    assert.match(stderr, message);
    assert.equal(stdout, linesOf(...numbers.map((n) => `{"n":"${n}"}`)));
  }
});

test('text is escaped as JSON.stringify does it', () => {
  fc.assert(
    fc.property(text, (each) => `"${escaped(each)}"` === JSON.stringify(each)),
    RUNS,
  );
});
