import assert from 'node:assert/strict';
import { test } from 'node:test';

import fc from 'fast-check';

import { toEdited, toStored } from '../../src/ui/page/editor/line-ends.js';
import { merge } from '../../src/ui/page/editor/merge.js';

const SEEDED = { seed: 1, numRuns: 1000 };

test('a text that is not edited is stored as it was read', () => {
  const texts = fc.string({ unit: fc.constantFrom('a', '\r', '\n', '\r\n', '\ufeff') });
  fc.assert(
    fc.property(texts, (text) => assert.equal(toStored(toEdited(text), text), text)),
    SEEDED,
  );
});

test('edits of separate lines merge, and those of the same line are a conflict', () => {
  const base = 'a\nb\nc\nd\n';
  assert.deepEqual(merge(base, 'A\nb\nc\nd\n', 'a\nb\nc\n', 'both'), {
    text: 'A\nb\nc\n',
    hasOverlap: false,
  });
  const chosen = (choice) => merge(base, 'mine\nb\nc\nd\n', 'theirs\nb\nc\nD\n', choice).text;
  assert.equal(chosen('mine'), 'mine\nb\nc\nD\n');
  assert.equal(chosen('theirs'), 'theirs\nb\nc\nD\n');
  assert.equal(chosen('both'), '<<<<<<< mine\nmine\n=======\ntheirs\n>>>>>>> theirs\nb\nc\nD\n');
});

test('a merge loses no new line of either side', () => {
  const edits = fc.array(fc.constantFrom('keep', 'keep', 'keep', 'drop', 'change', 'add'), {
    minLength: 8,
    maxLength: 8,
  });
  const edited = (side: string, kinds: string[]) =>
    kinds
      .flatMap((kind, at) => {
        const [old, made] = [`old ${at % 5}`, `${side} ${at}`];
        return { keep: [old], drop: [], change: [made], add: [made, old] }[kind]!;
      })
      .join('\n');
  const base = edited('', Array(8).fill('keep'));
  fc.assert(
    fc.property(edits, edits, (ofMine, ofTheirs) => {
      const [mine, theirs] = [edited('my', ofMine), edited('their', ofTheirs)];
      const { text } = merge(base, mine, theirs, 'both');
      assert.deepEqual(text.match(/my \d/g), mine.match(/my \d/g));
      assert.deepEqual(text.match(/their \d/g), theirs.match(/their \d/g));
      for (const [a, b] of [
        [mine, base],
        [base, mine],
        [mine, mine],
      ])
        assert.deepEqual(merge(base, a, b, 'both'), { text: mine, hasOverlap: false });
    }),
    SEEDED,
  );
});
