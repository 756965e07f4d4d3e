/* What differs most between releases of Node. CI runs this file, and the manual's, on each. */
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { test } from 'node:test';

import { Stage } from './support/stage.js';

test('a module with imports loads with no warning, and its code is followed', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': `import { cap } from 'capdag/sdk';
      const { mark } = await import(['.', 'mark.mjs'].join('/'));
      export const marked = cap({ run: (text) => text + mark });`,
  });
  for (const mark of [1, 2]) {
    stage.write({ 'mark.mjs': `export const mark = ${mark};` });
    const run = await stage.run('a -> marked -> b', [
      '--input',
      'a=x',
      '--module',
      'caps.mjs',
      '--resume',
    ]);
    run.gave(`x${mark}`);
    assert.match(run.stderr, /^✓ .*\n$/);
  }
});

test('a flow gives the same on every runtime, with no warning', async (t) => {
  const stage = new Stage(t);
  cpSync('examples/word-count/word-count.mjs', stage.path('flow.mjs'));
  stage.write({ 'in.txt': 'b a b\nb\n' });
  const results = new Set();
  for (const runtime of ['async', 'threads', 'processes']) {
    const run = await stage.command(['run', 'flow.mjs', 'in.txt', '--runtime', runtime]);
    assert.match(run.stderr, /^✓ .*\n$/);
    assert.match(run.stdout, /3/);
    results.add(run.stdout);
  }
  assert.equal(results.size, 1);
});
