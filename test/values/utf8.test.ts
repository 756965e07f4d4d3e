import assert from 'node:assert/strict';
import { isUtf8 } from 'node:buffer';
import { test } from 'node:test';

import fc from 'fast-check';

import { decodeUtf8, encodeUtf8, Utf8Decoder } from '../../src/values/utf8.js';

const SEEDED = { seed: 5, numRuns: 300 };
const units = ['a', '\0', '\ufeff', 'é', 'ж', '語', '😀', '\ufffd'];
const textOf = (all) =>
  fc
    .tuple(fc.string({ unit: fc.constantFrom(...all), maxLength: 6 }), fc.constantFrom(1, 600))
    .map(([text, times]) => text.repeat(times));
const bytes = fc
  .array(
    fc.oneof(
      { arbitrary: textOf(units).map((text) => Buffer.from(text)), weight: 6 },
      fc.constantFrom([0xff], [0xc3], [0x80], [0xed, 0xa0, 0x80], [0xf0, 0x9f]).map(Buffer.from),
    ),
    { maxLength: 3 },
  )
  .map((parts) => Buffer.concat(parts));

test('short and long texts are encoded as Node does it', () => {
  const property = fc.property(textOf([...units, '\ud83d']), (text) => {
    assert.deepEqual(encodeUtf8(text), Buffer.from(text));
  });
  fc.assert(property, SEEDED);
});

test('bytes give the same text, or none, whole and cut anywhere', () => {
  const property = fc.property(bytes, fc.array(fc.nat(20)), (all, sizes) => {
    const expected = isUtf8(all) ? all.toString() : undefined;
    assert.equal(decodeUtf8(all), expected);
    const decoder = new Utf8Decoder();
    let at = 0;
    const texts = [...sizes, all.length].map((size) =>
      decoder.push(all.subarray(at, (at += size))),
    );
    const isValid = decoder.isComplete && !texts.includes(undefined);
    assert.equal(isValid ? texts.join('') : undefined, expected);
  });
  fc.assert(property, SEEDED);
});
