import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as edit from '../../src/notation/edit.js';
import type { TextChange } from '../../src/notation/text-edit.js';
import { applyChanges } from './apply-changes.js';

type Edit = (text: string, at: number) => TextChange[];

/** `^` marks the offset that the edit is given. */
function shows(change: Edit, ...cases: [before: string, after: string][]) {
  for (const [marked, expected] of cases) {
    const text = marked.replace('^', '');
    assert.equal(applyChanges(text, change(text, marked.indexOf('^'))), expected);
  }
}

test('a new step goes below its source, in the style of its neighbour', () => {
  const step = { cap: 'g', source: 'b', target: 'n' };
  shows(
    (text, at) => edit.addStep(text, step, at < 0 ? undefined : at),
    ['', 'b -> g -> n\n'],
    ['\ufeff', '\ufeffb -> g -> n\n'],
    ['# title', '# title\nb -> g -> n\n'],
    [
      '  a -> f -> b  # c\r\n\r\nx -> f -> y',
      '  a -> f -> b  # c\r\n  b -> g -> n\r\n\r\nx -> f -> y',
    ],
    ['[a->f->b][^b->h->c]', '[a->f->b][n->h->c]\n[b -> g -> n]'],
    ['# title\n^b -> h -> c\nb -> h -> d\n', '# title\nb -> g -> n\nn -> h -> c\nb -> h -> d\n'],
    ['(b, x=^b) -> h -> c', 'b -> g -> n\n(b, x=n) -> h -> c'],
    ['a -> f -> b\nwrong words\n', 'a -> f -> b\nb -> g -> n\nwrong words\n'],
    ['a -> f -> b wrong -> words ->\n', 'a -> f -> b wrong -> words ->\nb -> g -> n\n'],
  );
});

test('removing a step joins its neighbours, and keeps every comment', () => {
  shows(
    edit.removeStep,
    ['a -> f -> b\n^(b, n=1) -> g -> c\nc -> h -> d\n', 'a -> f -> b\nb -> h -> d\n'],
    ['^a -> f -> b  # why\nx -> h{after=b} -> y', '# why\nx -> h -> y'],
    ['^(a, x) -> f -> b\nb -> h{after=f, retry=1} -> y', 'b -> h{retry=1} -> y'],
    ['a -> f -> b[^x -> g -> y]c -> h -> d', 'a -> f -> b c -> h -> d'],
    ['^(\n  a,  # one\n  n=2\n) -> f -> b\n', '# one\n'],
  );
});

test('arguments are set and cleared in lists of any layout', () => {
  shows(
    (text) => edit.setArgument(text, 0, 'n', { text: '5' }),
    ['a->f->b', '(a, n=5)->f->b'],
    ['() -> f -> b', '(n=5) -> f -> b'],
    ['(a, n = "x") -> f -> b', '(a, n = 5) -> f -> b'],
    ['(\n  a  # one\n) -> f -> b', '(\n  a,  # one\n  n=5\n) -> f -> b'],
    ['(n=1, a, n=2) -> f -> b', '(n=5, a) -> f -> b'],
  );
  shows(
    (text) => edit.setArgument(text, 0, 'n', undefined),
    ['(a, n=5) -> f -> b', 'a -> f -> b'],
    ['(n=5) -> f -> b', '() -> f -> b'],
    ['(a, n=5, m=1) -> f -> b', '(a, m=1) -> f -> b'],
    ['(\n  a,\n  n=5\n) -> f -> b', '(\n  a\n) -> f -> b'],
    ['(\n  a,  # one\n  n=5\n) -> f -> b', '(\n  a  # one\n) -> f -> b'],
    ['(\n  a,\n  n=5  # two\n) -> f -> b', '(\n  a\n  # two\n) -> f -> b'],
  );
});

test('a node is renamed wherever it is named', () => {
  shows(
    (text) => edit.renameNode(text, 'b', 'z-'),
    ['^a->f->b b->g{after=b}->(b=c) # b', 'a->f->z- z- ->g{after=z-}->(b=c) # b'],
  );
});

test('where a node and a cap share a name, an `after` still waits for the same steps', () => {
  shows(
    (text) => edit.renameNode(text, 'f', 'z'),
    ['f -> f -> b\nx -> g{after=f} -> y', 'z -> f -> b\nx -> g{after=f} -> y'],
    ['a -> f -> f\nx -> g{after=f} -> y', 'a -> f -> z\nx -> g{after=z} -> y'],
  );
  shows(edit.removeStep, [
    '^a -> g -> f\nb -> f -> c\nx -> h{after=f} -> y',
    'b -> f -> c\nx -> h -> y',
  ]);
});

test('an edit that would damage the machine is refused, with the reason', () => {
  const text = 'a -> f -> b\nb -> g -> ()\n';
  for (const [attempt, reason] of [
    [() => edit.renameNode(text, 'b', 'a'), /already names/],
    [() => edit.renameNode(text, 'b', 'g'), /already names/],
    [() => edit.renameNode(text, 'b', 'two words'), /cannot be a name/],
    [() => edit.renameNode(text, 'b', 'null'), /cannot be a name/],
    [() => edit.renameNode(`${text}b->h`, 'b', 'c'), /syntax error/],
    [() => edit.setArgument(text, 0, 'n', { json: '1) -> x -> y (z' }), /not JSON/],
    [() => edit.removeStep(text, 999), /no longer in the text/],
  ] as const)
    assert.throws(attempt, reason);
  assert.equal(edit.freshName(text, 'b', ['b2']), 'b3');
});
