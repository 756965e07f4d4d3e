import assert from 'node:assert/strict';
import { test } from 'node:test';

import { declareCap } from '../../src/sdk/declare.js';
import { watchIdleness } from '../../src/sdk/idleness.js';
import { systemClock } from '../../src/async/clock.js';

test('a cap is taken to wait only after a row of batches that left the thread idle', () => {
  let [now, idle] = [0, 0];
  const clock = { ...systemClock, now: () => now, idleMs: () => idle };
  const cap = declareCap('same', (text) => text);
  const batch = (idleMs: number) => {
    const verdict = watchIdleness(cap, clock);
    [now, idle] = [now + 10, idle + idleMs];
    return verdict();
  };
  assert.deepEqual([9, 9, 1, 9, 9, 9].map(batch), [false, false, false, false, false, true]);
});
