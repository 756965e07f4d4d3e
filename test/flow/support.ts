import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { fromIterable, pipeline, run, toList } from 'capdag/flow';

export const range = (count) => Array.from({ length: count }, (_, n) => n);
export const sorted = (items) => items.map((item) => JSON.stringify(item)).sort();
export const same = (item) => item;

/** What a block gives for these items. */
export async function through(block, items, options = {}) {
  const out = toList();
  await run(pipeline(fromIterable(items), block, out), options);
  return out.items;
}

/** One test for each runtime that needs no module. */
export function onBoth(name, body) {
  for (const runtime of ['async', 'sync']) {
    test(`${name} (${runtime})`, { timeout: 60_000 }, (t) => body({ runtime }, t));
  }
}

/** The errors of a run that must fail. */
export async function failures(running) {
  const thrown = await running.then(
    () => assert.fail('it ran to its end'),
    (error) => error,
  );
  assert.ok(thrown instanceof AggregateError, thrown);
  return thrown.errors;
}

export const IMPORT = `import { all2all, asCap, factory, farm, feedback, fromIterable, pipeline, raw, run, session, sink, SKIP, source, toList } from 'capdag/flow';\n`;

export const example = (path) =>
  readFileSync(new URL(`../../examples/${path}`, import.meta.url), 'utf8');

/** An input of the word count, and its result. */
export const TEXT = 'Red fish, red\nblue fish\n'.repeat(1000);
export const TOP_WORDS = '2000 fish\n2000 red\n1000 blue\n';
