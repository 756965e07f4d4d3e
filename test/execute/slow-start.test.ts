import assert from 'node:assert/strict';
import { test } from 'node:test';

import { SlowStart } from '../../src/execute/map/slow-start.js';
import { Scope } from '../../src/async/scope.js';
import { deferred } from '../../src/async/waiting.js';
import { ManualClock } from '../async/manual-clock.js';

const [DONE, NEVER] = [Promise.resolve(), new Promise<void>(() => {})];

test('small batches with many runs behind them are waited for, a few times at each new size', async () => {
  const waitsAfter = async (sizes: number[], left = 1000) => {
    const clock = new ManualClock();
    const start = new SlowStart(clock, new Scope(), () => DONE, false);
    const waits = sizes.map((size) => start.after(size, left, DONE));
    await Promise.all(waits);
    assert.equal(clock.timers.size, 0);
    return waits.map(Boolean);
  };
  assert.deepEqual(await waitsAfter([1, 8, 64, 512]), [true, true, false, false]);
  assert.deepEqual(await waitsAfter([1, 1, 8]), [true, false, true]);
  const slow = await waitsAfter(Array(300).fill(1));
  assert.deepEqual(
    slow.flatMap((waits, at) => (waits ? [at + 1] : [])),
    [1, 8, 64],
  );
  assert.deepEqual(await waitsAfter([1], 10), [false]);
});

test('a slow first run holds up the others only briefly, once its cartridge has started', async () => {
  const [clock, admitted] = [new ManualClock(), deferred()];
  let isOver = false;
  const start = new SlowStart(clock, new Scope(), () => admitted.promise, true);
  const wait = start.after(1, 1000, NEVER)!.then(() => (isOver = true));
  await clock.advance(1000);
  assert.equal(isOver, false);
  admitted.resolve();
  await clock.advance(50);
  assert.equal(await wait, true);
});

test('pure steps are waited for longer, once several rows are under way', async () => {
  for (const isPure of [false, true]) {
    const clock = new ManualClock();
    const start = new SlowStart(clock, new Scope(), () => DONE, isPure);
    for (let count = 1; count < 8; count++) await start.after(1, 1000, DONE);
    let isOver = false;
    const wait = start.after(1, 1000, NEVER)!.then(() => (isOver = true));
    await clock.advance(100);
    assert.equal(isOver, !isPure);
    await clock.advance(1000);
    assert.equal(await wait, true);
  }
});
