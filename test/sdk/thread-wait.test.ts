import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const CAPS = `
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const slowly = (text) => (block(text === 'stuck' ? Infinity : 50), text);
export const called = { timeout: 2, run: slowly };
export const yields = { timeout: 2, *run(text) { yield slowly(text); } };
export const large = () => (block(150), 'x'.repeat(2e6));
export const fed = {
  timeout: 2,
  in: { streaming: true },
  start: (_, { emit }) => ({ item: (text) => emit(slowly(text)) }),
};
`;
/** Together they take longer than the timeout. */
const ITEMS = Array.from({ length: 60 }, (_, n) => `${n}\n`).join('');

function map(t, step, piped, CAPDAG_EXTENSIONS = 'on') {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS });
  const options = { stdin: { piped }, env: { CAPDAG_EXTENSIONS } };
  return stage.run(`l -> ${step} -> out`, ['--lines', '--module', 'caps.mjs'], options);
}

describe('the time that other calls take is not silence', { concurrency: true }, () => {
  for (const step of ['called', 'called{retry=1}', 'fed{on_error=absent}', 'yields']) {
    test(step, async (t) => {
      const run = await map(t, step, ITEMS);
      run.gave(ITEMS);
      assert.deepEqual(run.events('retried'), []);
    });
  }

  test('with extensions off', async (t) => (await map(t, 'called', ITEMS, 'off')).gave(ITEMS));

  test('a stuck call times out, though its last word lies behind large results', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'caps.mjs': CAPS });
    const flags = ['--input', 'a=stuck', '--module', 'caps.mjs', '-o', 'out'];
    (await stage.run('a -> large -> b\na -> large -> c\na -> called -> d', flags)).failed(
      1,
      'silent for 2 s',
    );
  });

  test('but a call that has waited is still timed once it runs', async (t) => {
    const run = await map(t, 'called{on_error=absent}', 'a\nb\nc\nstuck\nd\n');
    run.gave('a\nb\nc\nd\n', 3);
  });
});
