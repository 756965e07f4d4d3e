import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Intake } from '../../src/execute/map/intake.js';
import { Zip } from '../../src/execute/map/zip.js';
import { Channel } from '../../src/stream/channel.js';
import { ItemBatch } from '../../src/stream/item-batch.js';
import { Item } from '../../src/stream/item.js';
import { Scope, UNWANTED } from '../../src/stream/scope.js';
import { SpoolFolder } from '../../src/stream/spool-folder.js';
import { deferred, ignore } from '../../src/stream/waiting.js';
import { ManualClock } from '../stream/manual-clock.js';

const NEVER = new Promise<void>(ignore);

/** An intake with one row at hand, of a sequence that the test goes on with. */
async function openIntake() {
  const [clock, channel] = [new ManualClock(), new Channel(true, new SpoolFolder(), ignore)];
  const intake = new Intake(new Zip([[{ node: 'n', value: channel }]], 0), clock, new Scope());
  let count = 0;
  const give = (items: number) => {
    channel.push(ItemBatch.of(Array.from({ length: items }, () => new Item('x', count++))));
    return clock.advance(1);
  };
  await give(1);
  await intake.refill();
  return { clock, channel, intake, give };
}

test('a short batch takes in what comes until it is full, or the one before it has ended', async () => {
  const { clock, intake, give } = await openIntake();
  const filling = intake.fillUp(100, NEVER);
  await give(60);
  await give(60);
  await filling;
  assert.deepEqual([intake.take(100).size, intake.left], [100, 21]);

  const before = deferred();
  const second = intake.fillUp(100, before.promise);
  await give(4);
  before.resolve();
  await Promise.all([second, clock.advance(1)]);
  const rows = intake.take(100);
  assert.deepEqual([rows.size, rows.indexOf(0), clock.timers.size], [25, 100, 0]);
});

test('it does not wait long behind a batch that never ends, nor at all for slow steps', async () => {
  const { clock, intake, give } = await openIntake();
  assert.equal(intake.fillUp(8, NEVER), undefined);
  await Promise.all([intake.fillUp(100, NEVER), clock.advance(50)]);
  assert.equal(intake.take(100).size, 1);
  await give(2);
  assert.deepEqual([await intake.refill(), intake.left], [true, 2]);
});

test('the rows that came before a failure are still given', async () => {
  const { channel, intake, give } = await openIntake();
  const filling = intake.fillUp(100, NEVER);
  await give(2);
  channel.end(UNWANTED);
  await filling;
  assert.equal(intake.take(100).size, 3);
  await assert.rejects(intake.refill(), UNWANTED);
});
