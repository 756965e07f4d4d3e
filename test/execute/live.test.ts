import assert from 'node:assert/strict';
import { test } from 'node:test';

import { TestFeed } from '../simulation/feed.js';
import { fail, numbers, STREAM, toyRig } from '../simulation/toys.js';

const TIGHT = { memoryLimit: 1000, protocol: { initialCredit: 2, maxChunk: 256 } };

test('each item of a feed goes through maps and a fan-out before the next has come', async () => {
  const [rig, a] = [toyRig(), new TestFeed()];
  const machine = `
    a -> words -> w  w -> upper{retry=1} -> loud  loud -> collect -> all
    all -> pass -> copy  all -> mark -> marked  all -> count -> n`;
  const run = rig.start(machine, { inputs: { a } });
  for (const lines of [1, 2, 3]) {
    a.push('x y');
    await rig.clock.until(
      () => run.outputs.copy?.length + run.outputs.marked?.length === 4 * lines,
    );
  }
  assert.equal(run.outputs.n, undefined);
  a.end();
  assert.equal((await run.end()).outputs.n, '6');
});

const ABOVE_TAKE = {
  'a chain': 'a -> pass -> b',
  'a map': 'a -> mark -> b',
  'nested maps and a collect': 'a -> words -> w  w -> upper -> u  u -> collect -> b',
  'a zip of a fan-out': 'a -> pass -> x  a -> pass -> y  (x, with=y) -> pair -> b',
  'a gather': '(input=a, input="never") -> pass -> b',
  'a collect whose gaps a zip needs':
    'a -> check -> x  x -> collect -> y  a -> pass -> z  (y, with=z) -> pair -> b',
};

for (const [what, wirings] of Object.entries(ABOVE_TAKE)) {
  test(`take ends the feed above it, through ${what}`, async () => {
    const machine = `${wirings}  b -> take -> c`;
    const [a, mapFailure] = [new TestFeed().push('0', '1', '2'), 'DropItem'];
    const piped = await toyRig().run(machine, { inputs: { a }, mapFailure });
    const sourced = await toyRig().run(`() -> ticks -> a  ${machine}`, { mapFailure });
    assert.deepEqual(
      [piped.result.verdict, piped.outputs.c.length, a.closed],
      ['completed', 2, true],
    );
    assert.deepEqual([sourced.result.verdict, sourced.outputs], ['completed', piped.outputs]);
  });
}

/** Serves `repeat`, which gives its text once a second: `bad` until it fails, others without end. */
const repeating = (failsAfter) =>
  toyRig(({ clock }) => ({
    async *repeat(text) {
      for (let given = 0; text !== 'bad' || given < failsAfter; given++) {
        yield await clock.sleep(1000).then(() => text);
      }
      fail();
    },
  }));
const takeOfRepeats = (n) => `a -> repeat -> r  r -> collect -> all  (all, n=${n}) -> take -> c`;
const badThenEndless = { inputs: { a: ['bad', 'x', 'y'] }, mapFailure: 'DropItem' };

test('under DropItem take ends an endless run, and gets nothing from one that soon failed', async () => {
  const { result, outputs } = await repeating(2).run(takeOfRepeats(3), badThenEndless);
  assert.deepEqual([result.verdict, outputs], ['tolerated', { c: ['x', 'x', 'x'] }]);
});

test('a run whose items have been passed on cannot be dropped', async () => {
  const { failure } = await repeating(20).run(takeOfRepeats(30), badThenEndless);
  assert.deepEqual([failure.step, failure.item], ['r', 0]);
  assert.match(failure.context.at(-1), /cannot be dropped/);
});

test('take leaves the feed open for another reader, and for a sink in the same map', async () => {
  for (const other of ['a -> count -> n', 'a -> print -> ()']) {
    const [rig, a] = [toyRig(), new TestFeed().push('0', '1', '2')];
    const run = rig.start(`a -> mark -> b  b -> take -> c  ${other}`, { inputs: { a } });
    await rig.clock.advance(5000);
    assert.deepEqual([run.deliveries[0].complete, a.closed], [true, false]);
    a.push('3').end();
    assert.deepEqual([(await run.end()).result.verdict, a.taken.length], ['completed', 4]);
  }
});

test('with one item stalled, intake stops, and nothing goes to disk', async () => {
  const caps = ({ clock }) => ({
    stall: (text) => (text === '5' ? clock.sleep(3600_000).then(() => text) : text),
  });
  const [rig, a] = [toyRig(caps, { memoryLimit: 1000 }), new TestFeed().push(...numbers(3000))];
  const run = rig.start('a -> stall -> b', { inputs: { a } });
  await rig.clock.advance(60_000);
  assert.ok(a.taken.length > 5 && a.taken.length < 1000, `it took ${a.taken.length}`);
  assert.deepEqual([run.outputs.b, rig.folder.paths], [numbers(5), []]);
  a.end();
  assert.deepEqual((await run.end()).outputs, { b: numbers(3000) });
});

const WAITS_FOR_ANOTHER_NODE = {
  'a count of the same feed': ['a -> count -> n  (a, with=n) -> pair -> b  b -> count -> c', 400],
  'an earlier member of a gather': ['a -> pass -> x  (input=x, input=a) -> count -> c', 800],
  "a zip's other side": ['a -> hoard -> x  (x, with=a) -> pair -> b  b -> count -> c', 400],
};

for (const [what, [machine, count]] of Object.entries(WAITS_FOR_ANOTHER_NODE)) {
  test(`a reader that waits for ${what} spools, and does not hold its producer back`, async () => {
    const hoard = {
      in: STREAM,
      out: STREAM,
      async run(texts) {
        const all = [];
        for await (const text of texts) all.push(text);
        return all;
      },
    };
    const [rig, a] = [toyRig({ hoard }, TIGHT), new TestFeed().push(...numbers(400)).end()];
    assert.deepEqual((await rig.run(machine, { inputs: { a } })).outputs, { c: `${count}` });
    assert.ok(rig.folder.paths.length > 0);
  });
}
