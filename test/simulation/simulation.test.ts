import assert from 'node:assert/strict';
import { test } from 'node:test';

import { simulate } from './simulate.js';

/** `SEEDS=1234` replays one seed, and `SEEDS=1-100000` runs a range. */
const [first, last = first] = (process.env.SEEDS ?? '1-2000').split('-').map(Number);

/** What enough seeds must have gone through, or the simulation proves less than it seems to. */
const FEATURES = [
  ...['completed', 'tolerated', 'failed', 'aborted', 'stopped', 'crashed'],
  ...['retried', 'dropped', 'skipped', 'zipped', 'spilled'],
  ...['past a window', 'batched', 'batched adaptively', 'fused', 'farmed'],
];

test('generated machines give what a sequential evaluator gives, and leave nothing', async (t) => {
  const seen = {};
  for (let seed = first; seed <= last; seed++) {
    const features = await simulate(seed).catch((error) => {
      error.message += `\nreplay it with SEEDS=${seed} npm test -- test/simulation/simulation.test.ts`;
      throw error;
    });
    for (const feature of features) seen[feature] = (seen[feature] ?? 0) + 1;
  }
  t.diagnostic(JSON.stringify(seen));
  if (last - first < 1999) return;
  for (const feature of FEATURES) assert.ok(seen[feature] >= 3, `too few runs were ${feature}`);
  assert.ok(seen.compared > 0.9 * (last - first), 'too few runs had one right answer');
});
