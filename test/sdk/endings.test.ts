// How a function's call ends: with nothing given, by a stop, or cancelled.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const CAPS = `
import { setTimeout as sleep } from 'node:timers/promises';
export const returnsAtEnd = { start: () => ({ item() {}, end: () => 'lost' }) };
export const returnsLate = { out: { optional: true }, start: () => ({ item() {}, end: async () => 'lost' }) };
export const findsNone = { out: { optional: true }, start: () => ({ item() {}, end: () => null }) };
export const countsNone = { out: { optional: true }, start: () => ({ item() {}, end: () => 0 }) };
export const forgets = { outputs: { report: 'json' }, run: (text) => text };
export const ticks = {
  in: 'void',
  async *run() {
    try {
      for (;;) (yield 'x'), await sleep(50);
    } finally {
      console.error('cleared up');
    }
  },
};
export const sleeps = {
  in: 'void',
  async *run(_, __, { stop }) {
    yield 'x';
    await sleep(1e6, 0, { signal: stop });
  },
};
export const tidy = {
  async run(_, __, { signal }) {
    console.error('began');
    await sleep(1e6, 0, { signal }).finally(() => sleep(100).then(() => console.error('cleared up')));
  },
};
export const sorted = {
  out: 'json',
  run: async (_, __, { peer }) => [
    await peer('sort', ['b', 'a']),
    await peer('take', [{ a: 1 }, { a: 2 }], { args: { n: 1 } }),
  ],
};
`;

function start(t, machine, ...args) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS });
  return stage.start(machine, ['--module', 'caps.mjs', ...args]);
}

describe('a call', { concurrency: 2 }, () => {
  test('that loses its result fails, mapped or not', async (t) => {
    const words = {
      'a -> returnsAtEnd -> b': '`end` returned a value',
      'a -> returnsLate -> b': '`end` returned a value',
      'a -> forgets -> (b, report=r)': 'gave nothing for its output `report`',
    };
    for (const [machine, said] of Object.entries(words)) {
      for (const flags of [[], ['--lines']]) {
        (await start(t, machine, '--input', 'a=1', ...flags).ended()).failed(1, said);
      }
    }
  });

  test('may give nothing for an optional output, with an `end` that returns null or 0', async (t) => {
    for (const cap of ['findsNone', 'countsNone'])
      (await start(t, `a -> ${cap} -> b`, '--input', 'a=1').ended()).gave('');
  });

  test('of a generator clears up after `take`, and after a stop', async (t) => {
    const taken = await start(t, '() -> ticks -> t\n(t, n=1) -> take -> first').ended();
    taken.gave('x\n');
    const stopped = start(t, '() -> ticks -> t');
    await stopped.line();
    stopped.ctrlC();
    for (const run of [taken, await stopped.ended()]) assert.match(run.stderr, /cleared up/);
  });

  test('that heeds its signal clears up after an abort', async (t) => {
    const run = start(t, 'a -> tidy -> b', '--input', 'a=1');
    await run.stderrShows('began');
    run.signal('SIGTERM');
    (await run.ended()).failed(143, 'cleared up');
  });

  test('may let the stop abort what it awaits', async (t) => {
    const run = start(t, '() -> sleeps -> s');
    await run.line();
    run.ctrlC();
    (await run.ended()).gave('x\n', 130);
  });

  test('gets back from a peer of the `same` type what it sent', async (t) => {
    (await start(t, 'a -> sorted -> b', '--input', 'a=1').ended()).gave('[["a","b"],[{"a":1}]]');
  });
});
