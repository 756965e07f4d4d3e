import assert from 'node:assert/strict';
import { test } from 'node:test';

import { ManifestCache } from '../../src/project/manifest-cache.js';
import { Stage } from '../support/stage.js';

test('a module that fails to load is started ever less often, but at once after an edit', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': 'one' });
  let [now, starts] = [0, 0];
  t.mock.method(performance, 'now', () => now);
  const cache = new ManifestCache();
  const start = () => Promise.reject(new Error(`start ${++starts}`));
  const ask = () => assert.rejects(cache.get(stage.path('caps.mjs'), 'node', start));
  for (; now < 600_000; now += 1500) await ask();
  assert.equal(starts, 8);
  stage.write({ 'caps.mjs': 'another' });
  await ask();
  assert.equal(starts, 9);
});
