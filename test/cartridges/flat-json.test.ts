import assert from 'node:assert/strict';
import { test } from 'node:test';

import { rawItem } from 'capdag/sdk';
import fc from 'fast-check';

import { endOfFlatRecord, escaped, flatRecordOf } from '../../cartridges/common/flat-json.js';
import { JsonRecord } from '../../cartridges/common/record.js';

const RUNS = { seed: 1, numRuns: 3000 };
const NAMES = ['id', 'a.b(', '__proto__', 'é"\\'];
const text = fc.string({ unit: fc.constantFrom(...'a"\\/u0\n\t\x01é😀', '\ud800') });
const scalar = fc.oneof(
  text.map((each) => JSON.stringify(each)),
  fc.constantFrom('null', 'true', '-0', '1.50', '1E+400', '12345678901234567890', '"\\u00e9\\/"'),
);
const record = fc
  .tuple(...NAMES.map(() => scalar))
  .map(
    (values) => `{${values.map((value, at) => `${JSON.stringify(NAMES[at])}:${value}`).join()}}`,
  );

function read(json: string) {
  const each = new JsonRecord(rawItem(json));
  const members = [...each.names].map((name) => [
    name,
    each.isString(name),
    each.cell(name),
    each.json(name),
  ]);
  return [members, each.has('id'), each.has('toString')];
}

test('a record of a known shape reads as one that is parsed', () => {
  let known = 0;
  const same = (json: string) => {
    known += Number(flatRecordOf(json) !== undefined);
    assert.deepEqual(read(json), read(` ${json}`));
  };
  fc.assert(fc.property(record, same), RUNS);
  assert.ok(known > RUNS.numRuns / 2, `${known} were known`);
});

test('nothing that JSON.parse refuses passes for a flat record', () => {
  const damaged = fc
    .tuple(record, fc.nat(), fc.nat(2), fc.constantFrom('', ...'"\\,:}0.e-\n'))
    .map(([json, at, count, put]) => [...json].toSpliced(at % json.length, count, put).join(''));
  const isValidIfTaken = (json: string) => {
    const end = flatRecordOf(json) ? json.length : endOfFlatRecord(json, 0);
    if (end !== undefined) assert.doesNotThrow(() => JSON.parse(json.slice(0, end)));
  };
  fc.assert(fc.property(damaged, isValidIfTaken), RUNS);
});

test('text is escaped as JSON.stringify does it', () => {
  fc.assert(
    fc.property(text, (each) => `"${escaped(each)}"` === JSON.stringify(each)),
    RUNS,
  );
});
