import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Item } from '../../src/values/item.js';
import { cancelled, fail, numbers, toyRig } from '../simulation/toys.js';

const docs = { doc: ['a b', 'c', 'd e'] };

test('a map collects in the order of its items, whichever finishes first', async () => {
  const machine = '(input=ms, ms=ms) -> wait -> b';
  const { outputs } = await toyRig().run(machine, { inputs: { ms: ['30', '10', '20'] } });
  assert.deepEqual(outputs, { b: ['30', '10', '20'] });
});

test('a map over nothing gives an empty sequence', async () => {
  const { outputs } = await toyRig().run('a -> upper -> b  b -> count -> n', { inputs: { a: [] } });
  assert.deepEqual(outputs, { n: '0' });
});

test('outer values, constants and the iterated sequence itself reach every run whole', async () => {
  const machine =
    '(input=a, all=a) -> among -> b  (b, with=c) -> pair -> d  (d, with="!") -> pair -> e';
  const { outputs } = await toyRig().run(machine, { inputs: { a: ['x', 'y'], c: 'c' } });
  assert.deepEqual(outputs, { e: ['x in x,y/c/!', 'y in x,y/c/!'] });
});

test('a nested map is folded once per outer run, and is flat from outside', async () => {
  const machine = `
    doc -> words -> w  w -> upper -> loud
    loud -> join -> line
    loud -> collect -> all  all -> join -> whole`;
  const { outputs } = await toyRig().run(machine, { inputs: docs });
  assert.deepEqual(outputs, { line: ['A+B', 'C', 'D+E'], whole: 'A+B+C+D+E' });
});

test('a step that needs what a map collects makes a second pass', async () => {
  const machine = 'doc -> upper -> x  x -> count -> n  (x, with=n) -> pair -> y';
  const { outputs } = await toyRig().run(machine, { inputs: docs });
  assert.deepEqual(outputs, { y: ['A B/3', 'C/3', 'D E/3'] });
});

test('under Fail, one run ends the map and is named, and the others are cancelled', async () => {
  const rig = toyRig({}, { protocol: { extensions: new Set() } });
  const machine = 'x -> pause -> a  a -> check{retry=1} -> b  b -> hang -> c';
  rig.serve({ pause: (text) => rig.clock.sleep(text === 'ok' ? 0 : 50).then(() => text) });
  const { failure } = await rig.run(machine, { inputs: { x: ['ok', 'bad one', 'ok'] } });
  assert.deepEqual([failure.step, failure.item, failure.source], ['b', 1, 'bad one']);
  assert.deepEqual(cancelled(rig), Array(2).fill('hang ABORTED_COLLATERAL input'));
});

test('under DropItem, a failed run gives nothing at all, and is recorded by its address', async () => {
  const machine = 'doc -> words -> w  w -> upper -> loud  (w, on="e") -> check -> ok';
  const run = await toyRig().run(machine, { inputs: docs, mapFailure: 'DropItem' });
  assert.deepEqual(run.outputs, { loud: ['A', 'B', 'C', 'D'], ok: ['a', 'b', 'c', 'd'] });
  const inner = run.result.maps.find(({ over }) => over[0] === 'w');
  const [{ address, failure }] = inner.failures;
  assert.deepEqual([inner.completed, inner.dropped, address, failure.step], [4, 1, [2, 1], 'ok']);
  assert.equal(run.result.verdict, 'tolerated');
  assert.deepEqual(
    run.eventsOf('dropped').map(({ source }) => source),
    ['e'],
  );
});

test('a map whose every run failed fails, and an inner one takes its outer run with it', async () => {
  const options = { inputs: docs, mapFailure: 'DropItem' };
  const { failure } = await toyRig().run('(doc, on="") -> check -> ok', options);
  assert.deepEqual(
    [failure.step, failure.context.at(-1)],
    ['ok', 'every item failed; this was the first'],
  );
  const nested = 'doc -> words -> w  (w, on="c") -> check -> ok  ok -> count -> n';
  assert.deepEqual((await toyRig().run(nested, options)).outputs, { n: ['2', '2'] });
});

test('only the first 100 failures are kept, and all are counted', async () => {
  const rig = toyRig({ odd: (text) => (text % 2 ? fail() : text) });
  const run = await rig.run('a -> odd -> b', {
    inputs: { a: numbers(300) },
    mapFailure: 'DropItem',
  });
  const [{ completed, dropped, failures }] = run.result.maps;
  assert.deepEqual([completed, dropped, failures.length], [150, 150, 100]);
  assert.deepEqual(
    [run.result.steps[0].failures.length, run.eventsOf('dropped').length],
    [100, 150],
  );
});

test('a result per file is delivered as soon as its own run has ended', async () => {
  const ms = ['5000', '1'].map(
    (text, at) => new Item(text, at, { path: `${text}.txt`, stem: text }),
  );
  const rig = toyRig();
  const run = rig.start('(input=ms, ms=ms) -> wait -> b', { inputs: { ms }, resultsPerFile: true });
  await rig.clock.advance(1000);
  assert.deepEqual(run.deliveries, [{ name: 'b', source: '1.txt', values: ['1'], complete: true }]);
  assert.equal((await run.end()).deliveries[1].source, '5000.txt');
});
