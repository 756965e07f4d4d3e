import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Channel } from '../../src/values/channel.js';
import { Item } from '../../src/values/item.js';
import { TestFeed } from '../simulation/feed.js';
import { cancelled, fail, numbers, STREAM, toyRig } from '../simulation/toys.js';

// Tolquane's liveness rules. The rig throws if a run hangs or leaves anything behind.
const TIGHT = { memoryLimit: 1000, protocol: { initialCredit: 2, maxChunk: 256 } };
const HOUR = 3600_000;

test('R1: the end comes after all the data, and nothing can be put after it', async () => {
  const rig = toyRig({}, { ...TIGHT, network: { delay: 5, cuts: 0.9, capacity: 10 } });
  const channel = new Channel(true, rig.folder, () => {});
  channel.push([new Item('last')]);
  channel.end();
  assert.throws(() => channel.push([new Item('late')]), /after the end/);
  assert.deepEqual([(await channel.read())[0].content, await channel.read()], ['last', undefined]);
  const a = new TestFeed().push(...numbers(100)).end();
  const { deliveries } = await rig.run('a -> pass -> b  b -> upper -> c', { inputs: { a } });
  assert.deepEqual([deliveries[0].values, deliveries[0].complete], [numbers(100), true]);
});

test('R2: a step never blocks on one empty input while another is full', async () => {
  const lopsided = {
    out: STREAM,
    outputs: { side: STREAM },
    async run(_, __, { emit }) {
      for (const output of ['side', undefined]) {
        for (const text of numbers(300)) await emit(text.padStart(1000), output);
      }
    },
  };
  const machine = `
    (input="x") -> lopsided -> (late, side=early)
    (late, with=early) -> pair -> pairs  pairs -> count -> zipped
    (input=late, input=early) -> count -> gathered`;
  const { outputs } = await toyRig(
    { lopsided },
    { memoryLimit: 4000, protocol: { initialCredit: 2 } },
  ).run(machine);
  assert.deepEqual(outputs, { zipped: '300', gathered: '600' });
});

test('R3: a blocked writer holds back every edge up to the feed, in memory that is bounded', async () => {
  const rig = toyRig({}, { memoryLimit: 4000, protocol: { initialCredit: 2 } });
  const a = new TestFeed(true, 1).push(...numbers(3000).map((text) => text.padStart(2000)));
  const machine = 'a -> pass -> b  b -> count -> n  b -> upper -> c  c -> pass -> d';
  const run = rig.start(machine, { inputs: { a }, pace: () => new Promise(() => {}) });
  await rig.clock.advance(60_000);
  const taken = a.taken.length;
  await rig.clock.advance(HOUR);
  assert.ok(taken < 2000, `it took ${taken}`);
  assert.deepEqual([a.taken.length, rig.folder.paths], [taken, []]);
  run.abort();
  await run.end();
});

test('R4: an idle run sets no timer but its heartbeats, and wakes as soon as an item comes', async () => {
  const [rig, a] = [toyRig({}, { network: { delay: 0 } }), new TestFeed().push('warm')];
  const run = rig.start('a -> pass -> b  b -> upper -> c  c -> pass -> d', { inputs: { a } });
  await rig.clock.advance(1000);
  const [timers, events] = [rig.timers.set, run.events.length];
  await rig.clock.advance(HOUR);
  // Each heartbeat takes one timer to send it and one to await its answer.
  assert.deepEqual([rig.timers.set - timers, run.events.length], [(2 * HOUR) / 30_000, events]);
  const now = rig.clock.now();
  a.push('x');
  await rig.clock.until(() => run.outputs.d.length === 2);
  assert.equal(rig.clock.now(), now);
  a.end();
  await run.end();
});

for (const ending of ['the end of its input', 'a stop', 'a failure', 'an abort']) {
  test(`R5: after ${ending} every output is closed, once, and unread ones are discarded`, async () => {
    let ends = 0;
    const tee = {
      in: STREAM,
      out: STREAM,
      outputs: { side: STREAM, unread: STREAM },
      start: (_, { emit }) => ({
        async item(text) {
          if (text === 'bad') fail();
          for (const output of [undefined, 'side']) await emit(text, output);
          for (let times = 0; times < 10; times++) await emit(text.repeat(100_000), 'unread');
        },
        end: () => void ends++,
      }),
    };
    const [rig, a] = [
      toyRig({ tee }, { protocol: { initialCredit: 1 } }),
      new TestFeed().push('x', 'y'),
    ];
    const run = rig.start('a -> tee -> (b, side=c)', { inputs: { a } });
    await rig.clock.advance(1000);
    if (ending === 'a stop') await run.stop();
    else if (ending === 'an abort') run.abort();
    else if (ending === 'a failure') a.push('bad');
    else a.end();
    const { deliveries, result } = await run.end();
    const complete = /input|stop/.test(ending);
    const closed = (name) => ({ name, source: undefined, values: ['x', 'y'], complete });
    assert.deepEqual(deliveries, [closed('b'), closed('c')]);
    assert.deepEqual([ends, result !== undefined, a.closed], [Number(complete), complete, true]);
  });
}

test('R7: an error ends every kind of wait, and names its step and item', async () => {
  const caps = ({ clock }) => ({
    burst: (text) => clock.sleep(text === 'x' ? 100 : 2000).then(() => fail()),
    single: { concurrency: 1, run: () => clock.sleep(1000) },
    flaky: () => fail('resource'),
  });
  const machine = `
    items -> burst -> culprit
    idle -> count -> forInput
    busy -> pass -> forCredit
    (input="x") -> single -> holding  (input="x") -> single -> forAdmission
    (input="x") -> flaky{retry=99} -> forBackOff
    forInput -> upper{retry=1} -> forNode`;
  const inputs = {
    items: ['y', 'x'],
    idle: new TestFeed(),
    busy: new TestFeed().push(...numbers(5000)),
  };
  const rig = toyRig(caps, TIGHT);
  const { failure, endedAt } = await rig.run(machine, {
    inputs,
    pace: () => new Promise(() => {}),
  });
  assert.deepEqual([failure.step, failure.item], ['culprit', 1]);
  assert.ok(endedAt < 200);
  assert.ok(cancelled(rig).includes('count ABORTED_COLLATERAL input'));
});

test('R8: a proved deadlock is reported at once with its cycle', async () => {
  const caps = {
    outer: { pool: 'gpu', run: (text, _, { peer }) => peer('inner', text) },
    inner: { pool: 'gpu', run: (text) => text },
  };
  const { failure, endedAt } = await toyRig(caps, { pools: { gpu: 1 } }).run(
    '(input="x") -> outer -> b',
  );
  assert.deepEqual([failure.kind, failure.step, endedAt < 100], ['Deadlock', 'b', true]);
  assert.match(
    failure.message,
    /b calls inner, which waits for the pool gpu \(capacity 1\), held by b/,
  );
});

test('R14: the death of a process fails its step at once, and a host that ends leaves none', async () => {
  const rig = toyRig().serve({ other: (text) => text });
  const run = rig.start('(input="x") -> other{retry=1} -> a  a -> hang -> b');
  await rig.clock.advance(1000);
  rig.crash('hang');
  const { failure, endedAt } = await run.end();
  assert.deepEqual([failure.code, failure.step, endedAt < 1010], ['CARTRIDGE_DIED', 'b', true]);
  assert.deepEqual(
    rig.processes.map(({ reaped }) => reaped),
    [true, true],
  );
});

test('R15: a slow step, an idle feed and a blocked writer are work, and never a deadlock', async () => {
  const caps = ({ clock }) => ({
    outer: { timeout: 120, run: (text, _, { peer }) => peer('inner', text) },
    inner: { concurrency: 1, run: (text) => clock.sleep(HOUR).then(() => text) },
    relay: { in: STREAM, out: STREAM, timeout: 120, start: (_, { emit }) => ({ item: emit }) },
  });
  const [rig, a] = [toyRig(caps, TIGHT), new TestFeed()];
  const machine = '(input="x") -> inner -> b  (input="y") -> outer -> c  a -> relay -> d';
  let stalls = 1;
  const pace = (name) => rig.clock.sleep(name === 'd' && stalls-- > 0 ? HOUR : 0);
  const run = rig.start(machine, { inputs: { a }, pace });
  await rig.clock.advance(HOUR);
  a.push(...numbers(2000)).end();
  assert.deepEqual((await run.end()).outputs, { b: 'x', c: 'y', d: numbers(2000) });
});
