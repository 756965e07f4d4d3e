import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';

import { QUIET_MS, Ticker } from '../../src/run/history/ticker.js';
import { Stage } from '../support/stage.js';

test('an idle run stops ticking, until it is busy again or its folder changes', async (t) => {
  const stage = new Stage(t);
  t.mock.timers.enable({ apis: ['setTimeout'] });
  let ticks = 0;
  const ticker = new Ticker(stage.dir, () => ticks++);
  t.after(() => ticker.close());
  const ticksIn = (ms: number): number => {
    for (ticks = 0; ms > 0; ms -= 500) t.mock.timers.tick(500);
    return ticks;
  };
  assert.equal(ticksIn(QUIET_MS + 500), 61);
  assert.equal(ticksIn(10_000), 0);
  stage.write({ stop: 'ops' });
  while (ticksIn(500) === 0) await setImmediate();
  ticker.noteActivity();
  assert.equal(ticksIn(2000), 4);
});
