import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { build } from 'esbuild';

import { seedRange } from '../support/seeds.js';

const near = (path) => fileURLToPath(new URL(path, import.meta.url));

const [first, last] = seedRange(2000);

/** What enough seeds must have gone through, or the simulation proves less than it seems to. */
const FEATURES = [
  ...['completed', 'tolerated', 'failed', 'aborted', 'stopped', 'crashed'],
  ...['retried', 'dropped', 'skipped', 'zipped', 'spilled'],
  ...['past a window', 'batched', 'batched adaptively', 'fused', 'farmed'],
  ...['keyed', 'first come', 'reused'],
];

test('generated machines give what a sequential evaluator gives, and leave nothing', async (t) => {
  // Bundled, since tsx names every closure as it is made, which slows the engine down.
  const outfile = near(`../../.cache/sweep-${process.pid}.js`);
  t.after(() => rmSync(outfile));
  await build({
    entryPoints: [near('sweep.ts')],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  // Outside the test runner, which hooks every promise, and in two halves at once.
  const sweep = (from, to) =>
    promisify(execFile)(process.execPath, [outfile, from, to], { signal: t.signal });
  const middle = Math.floor((first + last) / 2);
  const seen = {};
  for (const { stdout } of await Promise.all([sweep(first, middle), sweep(middle + 1, last)])) {
    for (const [feature, count] of Object.entries(JSON.parse(stdout))) {
      seen[feature] = (seen[feature] ?? 0) + count;
    }
  }
  t.diagnostic(JSON.stringify(seen));
  if (last - first < 1999) return;
  for (const feature of FEATURES) assert.ok(seen[feature] >= 3, `too few runs were ${feature}`);
  assert.ok(seen.compared > 0.9 * (last - first), 'too few runs had one right answer');
});
