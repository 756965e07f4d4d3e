import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { requiredTextOf } from '../../cartridges/text/required-text.js';

test('the longest plain stretch of a pattern is required', () => {
  assert.deepEqual(requiredTextOf(/a\.é/u), { text: 'a.é', isEnough: true });
  assert.deepEqual(requiredTextOf(/^GET \d+ bytes?/u), { text: ' byte', isEnough: false });
  const deep = new RegExp(`${'(?:'.repeat(3000)}a${')'.repeat(3000)}`, 'u');
  for (const pattern of [deep, /a|b/u, /error/iu, /\ufffd/u, /(?:)/u])
    assert.deepEqual(requiredTextOf(pattern), { text: '', isEnough: false });
});

test('every match holds the required text, and where that is enough, all that hold it match', () => {
  const parts = 'a b é 😀 \\. . a* b? a{2} (a|b) [ab] ^ $ | (?!a) (?<=b) \\b \\n \\ud83d'.split(
    ' ',
  );
  const stringOf = (units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });
  const texts = fc.array(stringOf(['a', 'b', 'é', '😀', '.', '\n']), { minLength: 20 });
  const property = fc.property(stringOf(parts), texts, (source, all) => {
    const pattern = new RegExp(source, 'u');
    const { text, isEnough } = requiredTextOf(pattern);
    for (const each of all)
      if (isEnough || pattern.test(each)) assert.equal(each.includes(text), pattern.test(each));
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});
