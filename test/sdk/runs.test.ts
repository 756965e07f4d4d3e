import assert from 'node:assert/strict';
import { test } from 'node:test';

import { declareCap } from '../../src/sdk/declare.js';
import { Pacer } from '../../src/sdk/pacer.js';
import { RunBatch } from '../../src/sdk/runs.js';
import { Item } from '../../src/stream/item.js';
import { Scope } from '../../src/stream/scope.js';
import { flowOf, Sequence } from '../../src/stream/value.js';
import { deferred, ignore } from '../../src/stream/waiting.js';
import { ManualClock } from '../stream/manual-clock.js';

test('a batch sends nothing after its last report, however long that takes to leave', async () => {
  const [clock, room] = [new ManualClock(), deferred()];
  const sent: string[] = [];
  const write = (load) => (
    sent.push(load.at(0).meta ? `${load.at(0).meta.done} done` : load.at(0).content),
    room.promise
  );
  const batch = new RunBatch(
    [{ cap: declareCap('later', async (text) => text), args: {} }],
    { runs: 1, inOrder: false, then: [] },
    { scope: new Scope(), pacer: new Pacer(clock, ignore), roomToSend: ignore },
    clock,
    { write, end: () => sent.push('end') },
  );
  const running = batch.run(flowOf(new Sequence([new Item('a')])));
  await clock.advance(1000);
  room.resolve();
  await Promise.all([running, clock.advance(1000)]);
  assert.deepEqual(sent, ['1 done', 'a', 'end']);
});
