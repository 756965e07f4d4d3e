import assert from 'node:assert/strict';
import { test } from 'node:test';

import { BatchInput } from '../../src/sdk/batch-values.js';
import { BatchRunner } from '../../src/sdk/batch.js';
import { declareCap } from '../../src/sdk/declare.js';
import { Pacer } from '../../src/sdk/pacer.js';
import { Item } from '../../src/stream/item.js';
import { Scope } from '../../src/stream/scope.js';
import { flowOf, Sequence } from '../../src/stream/value.js';
import { deferred, ignore } from '../../src/stream/waiting.js';
import { ManualClock } from '../stream/manual-clock.js';

test('a batch sends nothing after its last report, however long that takes to leave', async () => {
  const [clock, room] = [new ManualClock(), deferred()];
  const sent: string[] = [];
  const write = ({ items: [{ meta, content }] }) => (
    sent.push(meta ? `${meta.done} done` : String(content)),
    room.promise
  );
  const scope = new Scope();
  const batch = new BatchRunner(
    [{ cap: declareCap('later', async (text) => text), args: {}, varying: [] }],
    { calls: 1 },
    { scope, pacer: new Pacer(clock, ignore), roomToSend: ignore },
    clock,
    { reports: { write, end: () => sent.push('end') } },
  );
  const running = batch.run(
    await BatchInput.read(flowOf(new Sequence([new Item('a')])), false, scope),
  );
  await clock.advance(1000);
  room.resolve();
  await Promise.all([running, clock.advance(1000)]);
  assert.deepEqual(sent, ['1 done', 'a', 'end']);
});
