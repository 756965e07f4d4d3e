import assert from 'node:assert/strict';
import { test } from 'node:test';

import { BatchInput } from '../../src/sdk/batch-values.js';
import { BatchRunner } from '../../src/sdk/batch.js';
import { declareCap } from '../../src/sdk/declare.js';
import { CallSlicer } from '../../src/sdk/call-slicer.js';
import { watchIdleness } from '../../src/sdk/idleness.js';
import { MAX_BATCH_MS } from '../../src/wire/extension-meta.js';
import { Item } from '../../src/values/item.js';
import { systemClock } from '../../src/async/clock.js';
import { Scope } from '../../src/async/scope.js';
import { streamOf, Sequence } from '../../src/values/value.js';
import { deferred, ignore } from '../../src/async/waiting.js';
import { ManualClock } from '../async/manual-clock.js';

test('a batch sends nothing after its last report, however long that takes to leave', async () => {
  const [clock, room] = [new ManualClock(), deferred()];
  const sent: string[] = [];
  const send = (what) => (sent.push(what), room.promise);
  const scope = new Scope();
  const batch = new BatchRunner({
    stages: [{ cap: declareCap('later', async (text) => text), args: {}, varying: [] }],
    meta: { calls: 1 },
    context: { scope, slicer: new CallSlicer(clock, ignore), roomToSend: ignore },
    response: {
      report: ({ done }) => send(`${done} done`),
      write: ({ items }) => send(String(items[0].content)),
      end: () => sent.push('end'),
    },
  });
  const running = batch.run(
    await BatchInput.read(streamOf(new Sequence([new Item('a')])), false, scope),
  );
  await clock.advance(1000);
  room.resolve();
  await Promise.all([running, clock.advance(1000)]);
  assert.deepEqual(sent, ['1 done', 'a', 'end']);
});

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

test('a slow batch on a busy thread is said to wait only if its call goes on and on', async () => {
  const clock = new ManualClock();
  const [waiting, answer] = [[] as unknown[], deferred<string>()];
  const scope = new Scope();
  const running = new BatchRunner({
    stages: [{ cap: declareCap('slow', () => answer.promise), args: {}, varying: [] }],
    meta: { calls: 1 },
    context: { scope, slicer: new CallSlicer(clock, ignore), roomToSend: ignore },
    response: { report: (report) => void waiting.push(report.waiting), write: ignore },
  }).run(await BatchInput.read(streamOf(new Sequence([new Item('a')])), false, scope));
  await clock.advance(MAX_BATCH_MS + 1);
  assert.deepEqual(waiting, [false]);
  await clock.advance(MAX_BATCH_MS);
  assert.deepEqual(waiting, [false, true]);
  answer.resolve('b');
  await running;
});
