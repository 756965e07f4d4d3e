import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { systemClock } from '../../src/async/clock.js';
import { inProcess, openRig } from './rig.js';

const ITEMS = Array.from({ length: 600 }, (_, at) => String(at));

for (const [concurrency, jobs, cores, processes] of [
  [2, undefined, 4, 2],
  [8, undefined, 2, 2],
  [1, undefined, 4, 1],
  [8, 1, 4, 1],
  [8, undefined, 1, 1],
] as const) {
  const limits = `concurrency ${concurrency}, -j ${jobs}, ${cores} cores`;
  test(`many short calls get ${processes}, which share the limits: ${limits}`, async (t) => {
    let [atOnce, peak] = [0, 0];
    async function run(text: string) {
      peak = Math.max(peak, ++atOnce);
      await setTimeout(1);
      atOnce--;
      return text;
    }
    const provider = Object.assign(inProcess('quick', { same: { concurrency, run } }), {
      kind: 'commands',
      forks: true,
    });
    const rig = openRig(t, [provider], { clock: systemClock }, cores);
    assert.deepEqual(await rig.run('l -> same -> s', { l: ITEMS }, { jobs }), { s: ITEMS });
    assert.equal(provider.launches, processes);
    assert.ok(peak <= (jobs ?? concurrency), `${peak} ran at once`);
  });
}
