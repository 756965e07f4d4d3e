import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { StemFinder } from '../../cartridges/data/csv/stem-finder.js';

const STEMS = ['sum', 'i alt', 'yhteensä', 'итого', '合計'];

test('stems are found where a regular expression finds them, in any letter case', () => {
  const finder = new StemFinder(STEMS);
  const pieces = fc.constantFrom(...STEMS, ...STEMS.join(''), '3', '5', '-', '\n', '😀');
  const cased = fc
    .tuple(pieces, fc.boolean())
    .map(([text, up]) => (up ? text.toUpperCase() : text));
  const agree = fc.property(fc.array(cased, { maxLength: 40 }), (parts) => {
    const text = parts.join('');
    const ends: number[] = [];
    finder.some(text, (end) => ends.push(end) < 0);
    const found = text.matchAll(new RegExp(STEMS.join('|'), 'gi'));
    assert.deepEqual(
      ends,
      Array.from(found, (match) => match.index + match[0].length),
    );
  });
  fc.assert(agree, { seed: 1, numRuns: 500 });
});
