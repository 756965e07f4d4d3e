import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { GroupTable } from '../../cartridges/common/group-table.js';
import { Words, words } from '../../cartridges/text/words.js';

const SEEDED = { seed: 9, numRuns: 300 };
const unit = fc.constantFrom(
  'a',
  'b',
  'é',
  '😀',
  ' ',
  '\n',
  '\u0085',
  '\ufeff',
  '\u3000',
  '\u200b',
);
const split = (text) => text.split(/[\s\u0085]+/).filter(Boolean);

test('a text has the same words whole and in any pieces', () => {
  const property = fc.property(fc.array(fc.string({ unit, maxLength: 4 })), (pieces) => {
    const given: string[] = [];
    const emit = (value) => void given.push(...(value.contents?.() ?? [value]));
    const consumer = words.start({}, { emit });
    for (const piece of pieces) void consumer.item(piece);
    void consumer.end();
    assert.deepEqual(given, split(pieces.join('')));
    const whole = Words.of(pieces.join(''));
    assert.deepEqual([whole.texts(), whole.size], [given, given.join('').length]);
    assert.deepEqual(whole.pick([...given.keys()].reverse()).texts(), given.toReversed());
  });
  fc.assert(property, SEEDED);
});

test('a table has one state for each key, in order, whether that is a text or a part of one', () => {
  const keys = fc.array(fc.string({ unit, maxLength: 3 }), { size: 'large' });
  const property = fc.property(keys, (all) => {
    const table = new GroupTable(() => [] as number[]);
    const expected = new Map();
    all.forEach((key, at) => {
      (at % 2 ? table.of(key) : table.of(`<${key}>`, 1, key.length + 1)).push(at);
      expected.set(key, [...(expected.get(key) ?? []), at]);
    });
    assert.deepEqual([table.keys, table.states], [[...expected.keys()], [...expected.values()]]);
  });
  fc.assert(property, SEEDED);
});
