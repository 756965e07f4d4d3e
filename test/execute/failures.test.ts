import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkInputs } from '../../src/execute/inputs.js';
import { Item } from '../../src/values/item.js';
import { cancellation } from '../../src/async/scope.js';
import { TestFeed } from '../simulation/feed.js';
import { cancelled, fail, requested, STREAM, toyRig } from '../simulation/toys.js';

const PLAIN = { protocol: { extensions: new Set() } };

const caps = ({ clock }) => ({
  burst: {
    args: { ms: 100 },
    run: (code, { ms }) => clock.sleep(ms).then(() => fail('resource', code)),
  },
  choke: {
    in: STREAM,
    out: STREAM,
    start: (_, { emit }) => ({ item: (text) => (text === '2' ? fail('environment') : emit(text)) }),
  },
});

test('a failure cancels its siblings at every depth, as collateral of its own class', async () => {
  const rig = toyRig(caps);
  const machine = `
    (input="FIRST") -> burst -> a  a -> upper{retry=1} -> never
    (input="x") -> hang -> b
    docs -> words -> w  w -> hang -> c`;
  const run = await rig.run(machine, { inputs: { docs: ['x', 'y'] } });
  assert.deepEqual(
    [run.failure.step, run.failure.code, run.failure.class],
    ['a', 'FIRST', 'resource'],
  );
  assert.deepEqual(cancelled(rig), Array(3).fill('hang ABORTED_COLLATERAL resource'));
  assert.equal(rig.sent.at(-1).meta.message, 'step a failed');
  const { a, never, b, c } = run.states;
  assert.deepEqual([a, never, b, c], ['failed', 'not run', 'aborted', 'aborted']);
});

test('the first failure is the one reported', async () => {
  const machine = '(input="LATE", ms=101) -> burst -> a  (input="EARLY") -> burst -> b';
  assert.equal((await toyRig(caps).run(machine)).failure.code, 'EARLY');
});

test('a chain is torn down before it is joined, so a live source cannot keep it running', async () => {
  const rig = toyRig(caps, PLAIN);
  const { failure } = await rig.run('() -> ticks -> a  a -> choke -> b  b -> count -> c');
  assert.deepEqual([failure.step, failure.kind], ['b', 'CartridgeExecutionFailed']);
  assert.deepEqual(cancelled(rig), [
    'count ABORTED_COLLATERAL environment',
    'ticks ABORTED_COLLATERAL environment',
  ]);
});

test('a failure in the middle of fused steps is put down to its own step', async () => {
  const [rig, a] = [toyRig(caps), new TestFeed().push('1', '2')];
  const run = await rig.run('a -> pass -> b  b -> choke -> c  c -> count -> d', { inputs: { a } });
  assert.deepEqual([run.failure.step, requested(rig)], ['c', ['pass']]);
  assert.deepEqual(run.states, { b: 'aborted', c: 'failed', d: 'aborted' });
});

test("under DropItem a failure cancels the rest of its own run, and no other run's work", async () => {
  const rig = toyRig(caps);
  const machine = '(input=a, ms=5) -> wait{retry=1} -> b  b -> check -> c  a -> wait -> d';
  const run = await rig.run(machine, { inputs: { a: ['x', 'bad', 'y'] }, mapFailure: 'DropItem' });
  assert.deepEqual(cancelled(rig), ['wait ABORTED_COLLATERAL input']);
  assert.deepEqual(run.outputs, { c: ['x', 'y'], d: ['x', 'y'] });
});

test('what a stream gave before it failed is delivered, and is not called complete', async () => {
  for (const options of [{}, PLAIN]) {
    const a = new TestFeed().push('0', '1', '2');
    const run = await toyRig(caps, { ...options, network: { cuts: 0 } }).run('a -> choke -> b', {
      inputs: { a },
    });
    assert.deepEqual([run.outputs.b, run.deliveries[0].complete], [['0', '1'], false]);
  }
});

test("an abort is the user's, unless the host gives its own reason", async () => {
  const reasons = new Map([
    [undefined, 'hang CANCELLED user'],
    [cancellation('ABORTED', 'resource', 'out of memory'), 'hang ABORTED resource'],
  ]);
  for (const [reason, frame] of reasons) {
    const rig = toyRig();
    const run = rig.start('(input="x") -> hang -> b');
    await rig.clock.advance(1000);
    run.abort(reason);
    assert.equal((await run.end()).failure.kind, 'Cancelled');
    assert.deepEqual(cancelled(rig), [frame]);
  }
});

test('a run that is aborted before it starts makes no request', async () => {
  const rig = toyRig();
  const { failure } = await rig.run('(input="x") -> upper -> b', { signal: AbortSignal.abort() });
  assert.deepEqual([failure.kind, rig.processes], ['Cancelled', []]);
});

test('a feed that fails, a writer that throws and a listener that throws each fail the run', async () => {
  const broken = () => fail('environment', 'OUTSIDE');
  const failing = new TestFeed().end(
    await Promise.resolve()
      .then(broken)
      .catch((error) => error),
  );
  const machine = 'a -> pass -> b  (input="x") -> hang -> c';
  for (const options of [
    { inputs: { a: failing } },
    { writeOutput: broken },
    { onEvent: broken },
  ]) {
    const run = await toyRig().run(machine, {
      inputs: { a: ['x'] },
      mapFailure: 'DropItem',
      ...options,
    });
    assert.equal(run.failure.code, 'OUTSIDE');
  }
});

test('an input of the wrong JavaScript type is refused as that', () => {
  const plan = toyRig().plan('a -> upper -> b', { inputs: { a: 'x' } });
  assert.throws(() => checkInputs(plan, { a: new Item('x') }), /must be a Map/);
  for (const value of ['x', Buffer.from('x'), [new Item('x')], new Item(5)]) {
    assert.throws(
      () => checkInputs(plan, new Map([['a', value]])),
      /is no Item, Sequence or ItemStream/,
    );
  }
});
