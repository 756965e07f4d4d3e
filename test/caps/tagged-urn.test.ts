import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { UrnError } from '../../src/caps/errors.js';
import { TaggedUrn } from '../../src/caps/tagged-urn.js';

const urn = (tags) => TaggedUrn.parse(`x:${tags}`);
const SEEDED = { seed: 1, numRuns: 500 };

test('every spelling has one canonical form and one score', () => {
  for (const [canonical, score, ...spellings] of [
    ['?k', 0, 'k?', 'k=?'],
    ['k?=v', 1, '?k=v', 'k=?v'],
    ['k=a|b|!', 1, 'k=!|b|a'],
    ['k', 2, 'k=*', 'K'],
    ['k!=v', 3, '!k=v', 'k=!V'],
    ['k=a|b', 3, 'k=b|"a"'],
    ['k=v', 4, 'K=V', ';k="v";;'],
    ['!k', 5, 'k!', 'k=!'],
    ['a;a-b;a_b;b=1', 10, 'b=1;a_b;a-b;a'],
  ]) {
    for (const text of [canonical, ...spellings]) {
      assert.deepEqual([`${urn(text)}`, urn(text).specificity], [`x:${canonical}`, score]);
    }
  }
});

test('a quoted value keeps its case and has no special meaning', () => {
  for (const value of ['"*"', '"!v"', '"Ä"', '"a b"', '"a;b=c|d"', '"\\"\\\\"']) {
    assert.deepEqual([`${urn(`k=${value}`)}`, urn(`k=${value}`).specificity], [`x:k=${value}`, 4]);
  }
});

test('a malformed URN is refused by kind', () => {
  for (const [kind, ...texts] of [
    ['WhitespaceInInput', ' ', 'x:k\n'],
    ['Empty', ''],
    ['MissingPrefix', 'text'],
    ['EmptyPrefix', ':k'],
    ['EmptyTagComponent', 'x:k=;j', 'x:k=""', 'x:k=a|', 'x:!'],
    ['DuplicateKey', 'x:k;K=1'],
    ['DuplicateValue', 'x:k=a|A', 'x:k=!|a|!'],
    ['UnterminatedQuote', 'x:k="a', 'x:k="a\\'],
    ['InvalidEscapeSequence', 'x:k="\\n"'],
    ['InvalidCharacter', 'x:77', 'x:k=1=2', 'x:!k?', 'x:k?=*', 'x:k=!?', 'x:k=a|?b', 'x:k?=a|!'],
  ]) {
    for (const text of texts) assert.throws(() => TaggedUrn.parse(text), { kind }, text);
  }
});

test('URNs of different prefixes cannot be compared', () => {
  assert.throws(() => urn('k').conformsTo(TaggedUrn.parse('y:k')), { kind: 'PrefixMismatch' });
});

// The oracle: each form with the states that it allows, where - is absent and c is any other value.
const FORMS = Object.entries({
  '': '-abc',
  '?k': '-abc',
  'k?=a': '-bc',
  'k?=a|b': '-c',
  'k=a|!': '-a',
  k: 'abc',
  'k!=b': 'ac',
  'k=a|b': 'ab',
  'k=a': 'a',
  'k=b': 'b',
  '!k': '-',
});
const form = fc.constantFrom(...FORMS);
const described = fc.tuple(form, form).map(([[k, ofK], [j, ofJ]]) => ({
  urn: urn(`${k};${j.replace('k', 'j')}`),
  states: [ofK, ofJ],
  complete: [k ? ofK : '-', j ? ofJ : '-'],
}));
const within = (a, b) => a.every((states, key) => [...states].every((s) => b[key].includes(s)));

test('conformance is inclusion of the sets of states', () => {
  fc.assert(
    fc.property(described, described, (a, b) => {
      assert.equal(a.urn.conformsTo(b.urn), within(a.states, b.states));
      assert.equal(a.urn.satisfies(b.urn), within(a.complete, b.states));
      assert.equal(a.urn.equivalentTo(b.urn), `${a.states}` === `${b.states}`);
    }),
    SEEDED,
  );
});

test('join is the least upper bound, and meet the greatest lower', () => {
  fc.assert(
    fc.property(described, described, described, ({ urn: a }, { urn: b }, { urn: c }) => {
      const [join, meet] = [a.join(b), a.meet(b)];
      assert.ok(a.conformsTo(join) && b.conformsTo(join));
      assert.equal(`${join}`, `${b.join(a)}`);
      assert.equal(join.conformsTo(c), a.conformsTo(c) && b.conformsTo(c));
      assert.ok(!meet || (meet.conformsTo(a) && meet.conformsTo(b)));
      assert.equal(!!meet && c.conformsTo(meet), c.conformsTo(a) && c.conformsTo(b));
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test('any text is refused or has a canonical form that reads back the same', () => {
  const piece = fc.constantFrom('k', 'J', 'k=', '=', ';', '|', '?', '!', '*', '"', '\\', ' ', 'É');
  let accepted = 0;
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 7 }), (text) => {
      let parsed;
      try {
        parsed = urn(text);
      } catch (error) {
        return error instanceof UrnError;
      }
      accepted++;
      const again = TaggedUrn.parse(`${parsed}`);
      return `${again}` === `${parsed}` && isDeepStrictEqual(again.tags, parsed.tags);
    }),
    { ...SEEDED, numRuns: 5000 },
  );
  assert.ok(accepted > 500);
});
