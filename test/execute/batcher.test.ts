import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Batcher } from '../../src/execute/map/batcher.js';
import { Zip } from '../../src/execute/map/zip.js';
import { Channel } from '../../src/values/channel.js';
import { ItemBatch } from '../../src/values/item-batch.js';
import { Item } from '../../src/values/item.js';
import { Scope, UNWANTED } from '../../src/async/scope.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { deferred, ignore } from '../../src/async/waiting.js';
import { ManualClock } from '../async/manual-clock.js';

const NEVER = new Promise<void>(ignore);

/** An intake with one row at hand, of a sequence that the test goes on with. */
async function openBatcher() {
  const [clock, channel] = [new ManualClock(), new Channel(true, new SpoolFolder(), ignore)];
  const batcher = new Batcher(new Zip([[{ node: 'n', value: channel }]], 0), clock, new Scope());
  let count = 0;
  const give = (items: number) => {
    channel.push(ItemBatch.of(Array.from({ length: items }, () => new Item('x', count++))));
    return clock.advance(1);
  };
  await give(1);
  await batcher.refill();
  return { clock, channel, batcher, give };
}

test('a short batch takes in what comes until it is full, or the one before it has ended', async () => {
  const { clock, batcher, give } = await openBatcher();
  const filling = batcher.fillUp(100, NEVER);
  await give(60);
  await give(60);
  await filling;
  assert.deepEqual([batcher.take(100).size, batcher.left], [100, 21]);

  const before = deferred();
  const second = batcher.fillUp(100, before.promise);
  await give(4);
  before.resolve();
  await Promise.all([second, clock.advance(1)]);
  const rows = batcher.take(100);
  assert.deepEqual([rows.size, rows.indexOf(0), clock.timers.size], [25, 100, 0]);
});

test('it does not wait long behind a batch that never ends, nor at all for slow steps', async () => {
  const { clock, batcher, give } = await openBatcher();
  assert.equal(batcher.fillUp(8, NEVER), undefined);
  await Promise.all([batcher.fillUp(100, NEVER), clock.advance(50)]);
  assert.equal(batcher.take(100).size, 1);
  await give(2);
  assert.deepEqual([await batcher.refill(), batcher.left], [true, 2]);
});

test('the rows that came before a failure are still given', async () => {
  const { channel, batcher, give } = await openBatcher();
  const filling = batcher.fillUp(100, NEVER);
  await give(2);
  channel.end(UNWANTED);
  await filling;
  assert.equal(batcher.take(100).size, 3);
  await assert.rejects(batcher.refill(), UNWANTED);
});
