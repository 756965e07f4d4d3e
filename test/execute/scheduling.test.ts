import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { PLAIN_PROTOCOL } from '../../src/wire/protocol-options.js';
import { TestFeed } from '../simulation/feed.js';
import { times } from '../simulation/random.js';
import { numbers, requested, STREAM, toyRig } from '../simulation/toys.js';

const seconds = (run) => Math.round(run.endedAt / 1000);

/** A cap that takes a second, and notes the order in which its calls began. */
const slow = ({ clock }, began, declaration = {}) => ({
  ...declaration,
  run: (text) => (began.push(text), clock.sleep(1000).then(() => text)),
});

test('units with no path between them run at once, and a reader waits for all that it reads', async () => {
  const machine = `
    (a, ms=3000) -> wait -> b
    (a, ms=1000) -> wait -> c  (c, ms=1000) -> wait{retry=1} -> d
    (b, with=d) -> pair -> e   (e, ms=1000) -> wait -> f`;
  const run = await toyRig().run(machine, { inputs: { a: 'x' } });
  assert.deepEqual([run.outputs, seconds(run)], [{ f: 'x/x' }, 4]);
});

test('a gather is in written order, whichever member finishes first', async () => {
  const machine = `
    (input="late", ms=900) -> wait -> a
    (input="early", ms=1) -> wait -> b
    text -> words -> c
    (input=a, input="constant", input=c, input=b) -> join -> all`;
  const { outputs } = await toyRig().run(machine, { inputs: { text: 'x y' } });
  assert.deepEqual(outputs, { all: 'late+constant+x+y+early' });
});

test('steps that share a pool of one run in the order in which they came', async () => {
  const began = [];
  const rig = toyRig((rig) => ({ slow: slow(rig, began, { concurrency: 1 }) }));
  const machine = `
    (input="first") -> slow -> a
    (input="third", ms=200) -> wait{retry=1} -> b   b -> slow -> c
    (input="second", ms=100) -> wait{retry=1} -> d  d -> slow -> e`;
  assert.equal(seconds(await rig.run(machine)), 3);
  assert.deepEqual(began, ['first', 'second', 'third']);
});

test('only admission and -j limit how many runs are under way', async () => {
  const took = async (declaration, jobs?) => {
    const rig = toyRig((rig) => ({ slow: slow(rig, [], declaration) }));
    return seconds(await rig.run('a -> slow -> b', { inputs: { a: numbers(12) }, jobs }));
  };
  assert.deepEqual([await took({}), await took({}, 3), await took({ concurrency: 2 })], [1, 4, 6]);
});

test('a chain takes all of its slots at once or none', async () => {
  const began = [];
  const caps = (rig) => ({
    left: slow(rig, began, { pool: 'left' }),
    right: slow(rig, began, { pool: 'right' }),
  });
  const machine = `
    (input="holds right") -> right -> a
    (input="needs both") -> left -> b  b -> right -> c
    (input="needs left") -> left -> d`;
  await toyRig(caps, { pools: { left: 1, right: 1 } }).run(machine);
  assert.deepEqual(began, ['holds right', 'needs left', 'needs both', 'needs both']);
});

test('a cartridge starts only when a step needs it', async () => {
  const rig = toyRig().serve({ other: (text) => text });
  await rig.run('a -> keep -> b  b -> other -> c', { inputs: { a: '-' } });
  assert.equal(rig.processes.length, 1);
});

for (const extended of [true, false]) {
  const frames = extended ? 'with our extensions' : 'in plain frames';

  test(`an item leaves a chain before the next has come, ${frames}`, async () => {
    const [rig, a] = [toyRig({}, { protocol: extended ? {} : PLAIN_PROTOCOL }), new TestFeed()];
    const run = rig.start('a -> pass -> b  b -> pass -> c  c -> pass -> d', { inputs: { a } });
    for (const [before, item] of numbers(3).entries()) {
      a.push(item);
      await rig.clock.until(() => run.outputs.d?.length > before);
    }
    a.end();
    assert.deepEqual((await run.end()).outputs, { d: numbers(3) });
  });
}

test('a reader of the whole is opened only once its stream has ended', async () => {
  const [rig, a] = [toyRig(), new TestFeed().push('x', 'y')];
  const run = rig.start('a -> pass -> b  b -> join -> c', { inputs: { a } });
  await rig.clock.advance(60_000);
  assert.deepEqual(requested(rig), ['pass']);
  a.end();
  assert.deepEqual((await run.end()).outputs, { c: 'x+y' });
});

test('two runs of a live body cannot deadlock by taking two pools in opposite orders', async () => {
  const concurrency = 1;
  const caps = ({ clock }) => ({
    delay: (ms) => clock.sleep(Number(ms)).then(() => ms),
    spell: { out: STREAM, concurrency, run: () => times(50, String) },
    total: {
      in: STREAM,
      concurrency,
      start: (_, { emit }) => ({ item: () => undefined, end: () => emit('all') }),
    },
  });
  const rig = toyRig(caps, {
    memoryLimit: 200,
    protocol: { extensions: new Set(), initialCredit: 2 },
  });
  // The first run's reader is admitted, and its second word comes after the other run's word.
  const machine = `
      doc -> words -> word
      word -> delay{retry=1} -> late
      late -> spell -> letter
      doc -> words -> again  again -> words -> other
      (input=letter, input=other) -> total -> sum`;
  const { outputs } = await rig.run(machine, { inputs: { doc: ['1 900', '100'] } });
  assert.deepEqual(outputs, { sum: ['all', 'all'] });
});

test('a map with a wide body has fewer runs under way, unless -j asks for more', async () => {
  const begunWith = async (width, jobs?) => {
    const began = [];
    const rig = toyRig((own) => ({ slow: slow(own, began) }));
    const machine = times(width, (n) => `a -> slow -> out${n}`).join('\n');
    const run = rig.start(machine, { inputs: { a: numbers(300) }, jobs });
    await rig.clock.advance(900);
    const runs = new Set(began).size;
    run.abort();
    await run.end();
    return runs;
  };
  assert.equal(await begunWith(2), 256);
  const wide = await begunWith(100);
  assert.ok(wide >= 32 && wide <= 48, `${wide} runs`);
  assert.equal(await begunWith(60, 128), 128);
});

test('the finished runs of an outer map do not starve the map inside the oldest', async () => {
  const inputs = { a: [numbers(100).join(' '), ...times(200, () => 'x'.repeat(200_000))] };
  const rig = toyRig((own) => ({
    late: { run: (text) => own.clock.sleep(text.length > 1000 ? 0 : 1000).then(() => text) },
    slow: { run: (text) => own.clock.sleep(text.length > 1000 ? 0 : 1000).then(() => '.') },
  }));
  const run = await rig.run('a -> late -> l\nl -> words -> w\nw -> slow -> s', { inputs });
  assert.deepEqual([run.outputs.s.length, seconds(run)], [300, 2]);
});

/** Plain requests, with the rows in the groups that many quick ones would lead to. */
function groupedRig() {
  const stuck = (text, _, { signal }) =>
    text === '90' ? once(signal, 'abort').then(() => '') : text;
  return toyRig({ stuck: { run: stuck } }, { protocol: PLAIN_PROTOCOL, batchSize: 32 });
}

test('a plain request that never ends holds back no earlier row of its group', async () => {
  for (const machine of [
    'a -> stuck -> s  (s, n=90) -> take -> t',
    'a -> upper -> u  u -> stuck -> v  v -> upper -> s  (s, n=90) -> take -> t',
    'a -> stuck -> v  v -> upper -> s  v -> upper -> w  (s, n=90) -> take -> t  (w, n=90) -> take -> x',
  ]) {
    for (const mapFailure of ['Fail', 'DropItem']) {
      const a = new TestFeed(true, 100).push(...numbers(100));
      const run = await groupedRig().run(machine, { inputs: { a }, mapFailure });
      for (const output of Object.values(run.outputs)) assert.deepEqual(output, numbers(90));
      assert.ok('t' in run.outputs, machine);
    }
  }
});

test('in a group of plain requests, failure and absence belong to one row', async () => {
  const machine = 'a -> upper -> u  (u, on="43") -> check -> c  (c, not="5") -> keep -> k';
  const run = await groupedRig().run(machine, {
    inputs: { a: numbers(100) },
    mapFailure: 'DropItem',
  });
  assert.deepEqual(
    run.outputs.k,
    numbers(100).filter((n) => n !== '43' && n[0] !== '5'),
  );
  const dropped = run.events.filter(({ type }) => type === 'dropped');
  assert.deepEqual(
    dropped.map(({ failure }) => [failure.step, failure.item]),
    [['c', 43]],
  );
});
