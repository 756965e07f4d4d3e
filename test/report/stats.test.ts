import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

/** Each slow cap does a hundred times the work of its neighbours, so load cannot change the order. */
const CAPS = `
const nap = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const stream = { type: 'text', sequence: true, streaming: true };
export const quick = (text) => text;
export function spin(text) {
  for (const end = performance.now() + 30; performance.now() < end; );
  return text;
}
export const wait = (text) => nap(40).then(() => text);
export const solo = { concurrency: 1, run: wait };
export const linger = (text) => nap(100).then(() => text);
export const pass = { in: stream, out: stream, async *run(items) { yield* items; } };
export const trickle = { ...pass, async *run(items) { for await (const text of items) yield wait(text); } };
`;
const CONFIG = `modules = ["caps.mjs"]
[commands.cat]
run = ["cat"]
in = "text"
[commands.doze]
run = ["sh", "-c", "sleep 0.2; cat"]
in = "text"
concurrency = 2
`;

function staged(t, count: number) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'capdag.toml': CONFIG, 'items.txt': 'abc\n'.repeat(count) });
  return (machine: string) => stage.run(machine, ['items.txt', '--lines', '--stats', '-q']);
}

describe('--stats', { concurrency: 2 }, () => {
  const cases = {
    'a function that computes, fused in batches': ['quick', 'spin', 'quick'],
    'a function that waits, fused in batches': ['quick', 'wait', 'quick'],
    'a function in the same process as the others': ['quick{retry=1}', 'spin{retry=1}', 'quick'],
    'a step of a fused stream': ['pass', 'trickle', 'pass'],
    'a command': ['cat', 'doze', 'cat'],
    'a pool of one, between steps that work more': ['linger{retry=1}', 'solo', 'linger{retry=1}'],
  };
  for (const [what, [first, middle, last]] of Object.entries(cases)) {
    test(`the bottleneck is ${what}`, async (t) => {
      const run = await staged(
        t,
        16,
      )(`l -> ${first} -> a\na -> ${middle} -> slow\nslow -> ${last} -> c`);
      assert.match(run.stderr, /^bottleneck: slow,/m);
      assert.equal(run.events('stats')[0].bottleneck, 'slow');
    });
  }

  test('bytes are those of the values, without their framing', async (t) => {
    const run = await staged(t, 3)('l -> cat -> c');
    const [{ bytes_in, bytes_out }] = run.events('stats')[0].steps;
    assert.deepEqual([bytes_in, bytes_out], [9, 9]);
  });

  test('a file that a command reads by its path counts too', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'capdag.toml': 'commands.size.run = ["wc", "-c", "{input}"]',
      'in/small.txt': 'abc',
      'in/large.txt': 'a'.repeat(3_000_000),
    });
    for (const [input, bytes] of Object.entries({ in: 3_000_003, 'in/large.txt': 3_000_000 })) {
      const run = await stage.run('file -> size -> n', [input, '--stats', '--json']);
      assert.equal(run.events('stats')[0].steps[0].bytes_in, bytes);
    }
  });

  test('batched and fused steps count their own runs, items and bytes', async (t) => {
    const run = await staged(
      t,
      5000,
    )(
      'l -> upper -> u\n(u, pattern="B", with="") -> replace -> r\nr -> collect -> all\nall -> count -> n',
    );
    const counts = run.events('stats')[0].steps.map((step) => [step.runs, step.items]);
    assert.deepEqual(counts, [
      [5000, 5000],
      [5000, 5000],
      [1, 5000],
      [1, 1],
    ]);
    assert.match(
      run.stderr,
      /^u +5,000 +5,000 +15 kB +15 kB .*\nr +5,000 +5,000 +15 kB +10 kB .*\nall .*\nn +1 +1 +10 kB /m,
    );
    assert.equal(run.outcome, 'completed');
  });
});
