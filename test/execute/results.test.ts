import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Item } from '../../src/values/item.js';
import { TestFeed } from '../simulation/feed.js';
import { numbers, requested, toyRig } from '../simulation/toys.js';

const inMemory = { writeOutput: undefined };

test('the result has a terminal for each output, the maps, and the steps that did not simply complete', async () => {
  const machine =
    'a -> upper -> one  a -> words -> w  w -> upper -> many  (a, not="x") -> keep -> k  k -> mark -> none';
  const { result } = await toyRig().run(machine, { inputs: { a: 'x y' }, ...inMemory });
  assert.deepEqual(Object.fromEntries(result.terminals), {
    one: { kind: 'Collected', values: [Buffer.from('X Y')] },
    many: { kind: 'Collected', values: [Buffer.from('X'), Buffer.from('Y')] },
    none: { kind: 'NotProduced' },
  });
  assert.deepEqual(result.maps, [{ over: ['w'], completed: 2, dropped: 0, failures: [] }]);
  assert.deepEqual(
    result.steps.map(({ step }) => step),
    ['none'],
  );
  assert.deepEqual([result.verdict, result.stopped], ['completed', false]);
});

test('results per file are collected in the order of the files, whichever finishes first', async () => {
  const ms = ['50', '1', '20'].map((path, at) => new Item(path, at, { path, stem: path }));
  const options = { inputs: { ms }, resultsPerFile: true, ...inMemory };
  const { result } = await toyRig().run('(input=ms, ms=ms) -> wait -> b', options);
  assert.deepEqual(result.terminals.get('b').values.map(String), ['50', '1', '20']);
});

const BAD_INPUTS = [
  [{}, /the input `a` has no value/],
  [{ a: 'x', b: 'y' }, /the machine has no input `b`/],
  [{ a: ['x'] }, /`a` was planned as a whole value, but is a whole sequence/],
  [{ a: new TestFeed(false) }, /`a` was planned as a whole value, but is a live value/],
];

test('each input takes exactly one value of its planned shape, or nothing runs', async () => {
  for (const [inputs, message] of BAD_INPUTS) {
    const rig = toyRig();
    const { failure } = await rig.run(rig.plan('a -> upper -> c'), { inputs });
    assert.match(failure.message, message);
    assert.deepEqual([failure.kind, requested(rig)], ['Usage', []]);
  }
});

test('the buffering collector refuses a stream that may never end, and ends its feed', async () => {
  for (const machine of ['() -> ticks -> b', '() -> ticks -> a  a -> upper -> b']) {
    assert.equal((await toyRig().run(machine, inMemory)).failure.kind, 'UnboundedTerminal');
  }
});

test('the buffering collector takes a stream whose input has an end', async () => {
  const { result } = await toyRig().run('a -> pass -> b', { inputs: { a: ['x'] }, ...inMemory });
  assert.deepEqual(result.terminals.get('b').values.map(String), ['x']);
});

test('a TerminalOutput gives items as they come, and a writer that has enough ends the feed', async () => {
  const [rig, seen] = [toyRig(), []];
  const writeOutput = async (output) => {
    while (seen.length < 2) {
      const item = await output.nextItem();
      seen.push([String(item.bytes()), Math.round(rig.clock.now() / 1000), output.unbounded]);
    }
  };
  const { result } = await rig.run('() -> ticks -> t', { writeOutput });
  assert.deepEqual(seen, [
    ['0', 1, true],
    ['1', 2, true],
  ]);
  assert.deepEqual(result.terminals.get('t'), { kind: 'Written' });
});

test("a TerminalOutput's finish waits for the end, and tells of a failure after the last item", async () => {
  const ends = [];
  const writeOutput = (output) =>
    output.finish().then(
      () => ends.push('whole'),
      (error) => ends.push(error.code),
    );
  await toyRig().run('a -> check -> b', { inputs: { a: ['x'] }, writeOutput });
  await toyRig().run('a -> check -> b', { inputs: { a: ['x', 'bad'] }, writeOutput });
  assert.deepEqual(ends, ['whole', 'ABORTED_COLLATERAL']);
});

test("progress is the sum of the steps' shares, and a map's share is split among its runs", async () => {
  const caps = ({ clock }) => ({
    async wobble(text, _, { progress }) {
      for (const fraction of [0.5, 0.1]) await clock.sleep(1000).then(() => progress(fraction));
      return clock.sleep(60_000).then(() => text);
    },
  });
  const rig = toyRig(caps);
  const machine = '(input="x") -> wobble -> b  (input=ms, ms=ms) -> wait -> c';
  const run = rig.start(machine, { inputs: { ms: [...numbers(3), '9000'] } });
  await rig.clock.advance(5000);
  const last = (name) => run.eventsOf('step').findLast(({ step }) => step === name);
  assert.deepEqual(
    [last('b').progress, last('c').progress, last('b').runProgress],
    [0.5, 0.75, 0.625],
  );
  assert.deepEqual([last('c').runs.done, last('c').runs.total], [3, 4]);
  await run.end();
});
