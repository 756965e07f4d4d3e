import assert from 'node:assert/strict';
import { test } from 'node:test';

import { EventQueue } from '../../src/run/event-queue.js';

const note = (message = '') => ({ type: 'note', message }) as const;

async function rest(queue: EventQueue) {
  queue.close();
  const all = [];
  for await (const event of queue) all.push(event);
  return all;
}

test('unread counts are added up, and push nothing out', async () => {
  const queue = new EventQueue();
  queue.push(note('first'));
  for (let n = 1; n <= 20_000; n++) {
    queue.push({ type: 'received', input: 'a', items: 1, bytes: 2, ended: n === 20_000 });
    queue.push({ type: 'written', items: 1 });
  }
  assert.deepEqual(await rest(queue), [
    note('first'),
    { type: 'received', input: 'a', items: 20_000, bytes: 40_000, ended: true },
    { type: 'written', items: 20_000 },
  ]);
});

test('long texts count towards the limit', async () => {
  const queue = new EventQueue();
  for (let n = 0; n < 100; n++) queue.push(note('x'.repeat(1 << 20)));
  const [lost, ...kept] = await rest(queue);
  assert.deepEqual([lost, kept.length], [{ type: 'lost', events: 91 }, 9]);
});

test('a reader that is behind holds the run back, until it leaves', async () => {
  const queue = new EventQueue();
  for (let n = 0; n < 2000; n++) queue.push(note());
  assert.equal(queue.backlog(), undefined);
  const reader = queue[Symbol.asyncIterator]();
  await reader.next();
  await assert.rejects(queue[Symbol.asyncIterator]().next(), /one reader/);
  const held = queue.backlog();
  assert.ok(held);
  await reader.return();
  await held;
  assert.equal((await rest(queue)).length, 1999);
});
