import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { GroupTable } from '../../cartridges/common/group-table.js';
import { words } from '../../cartridges/text/words.js';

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

test('a text has the same words whole and in any pieces', async () => {
  const property = fc.asyncProperty(fc.array(fc.string({ unit, maxLength: 4 })), async (pieces) => {
    const given: string[] = [];
    const emit = (value) => {
      const texts = value.contents?.() ?? [value];
      if (value.block) {
        assert.equal(value.size, texts.join('').length);
        assert.deepEqual(value.pick([...texts.keys()].reverse()).contents(), texts.toReversed());
      }
      given.push(...texts);
    };
    const consumer = words.start({}, { emit });
    for (const piece of pieces) await consumer.item(piece);
    await consumer.end();
    assert.deepEqual(given, split(pieces.join('')));
    assert.deepEqual(words.whole(pieces.join('')), given);
  });
  await fc.assert(property, SEEDED);
});

test('words end at just the characters that are white space', () => {
  for (let unit = 0; unit < 0x10000; unit++) {
    const text = `a${String.fromCharCode(unit)}b`;
    assert.equal(words.whole(text).length, split(text).length, `U+${unit.toString(16)}`);
  }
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
