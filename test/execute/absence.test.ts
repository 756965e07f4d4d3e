import assert from 'node:assert/strict';
import { test } from 'node:test';

import { requested, toyRig } from '../simulation/toys.js';

const inputs = { a: '-absent' };
const ABSENT = 'a -> keep -> gone';

test('a step that requires an absent node is skipped with no request, and so is all below it', async () => {
  const rig = toyRig();
  const run = await rig.run(`${ABSENT}  gone -> upper -> b  b -> words -> c  c -> mark -> d`, {
    inputs,
  });
  assert.deepEqual(requested(rig), ['keep']);
  assert.deepEqual(
    run.result.steps.map(({ step, state, absent }) => [step, state, absent]),
    [
      ['b', 'skipped', ['gone']],
      ['c', 'skipped', ['b']],
      ['d', 'skipped', ['c']],
    ],
  );
  assert.deepEqual([run.result.verdict, run.deliveries], ['completed', []]);
  assert.deepEqual(run.result.terminals.get('d'), { kind: 'NotProduced' });
  assert.equal(run.eventsOf('not_produced')[0].output, 'd');
});

test('an argument that is not required gets its default, or nothing', async () => {
  const machine = `${ABSENT}
    (input="x", with=gone) -> mark -> b
    (input="x", all=gone) -> among -> c
    (input="x", with=gone) -> pair -> d`;
  assert.deepEqual((await toyRig().run(machine, { inputs })).outputs, {
    b: 'x!',
    c: 'x in undefined',
  });
});

test('a gather sends the members that are present, and an empty sequence if none is', async () => {
  const machine = `${ABSENT}
    (input=gone, input=a, input=gone) -> count -> some
    (input=gone, input=gone) -> count -> none`;
  assert.deepEqual((await toyRig().run(machine, { inputs })).outputs, { some: '1', none: '0' });
});

test('in a map, absence filters', async () => {
  const run = await toyRig().run(`${ABSENT}  gone -> upper -> b`, {
    inputs: { a: ['x', '-', 'y'] },
  });
  assert.deepEqual(run.outputs, { b: ['X', 'Y'] });
  assert.deepEqual(
    run.eventsOf('skipped').map(({ step, item }) => [step, item]),
    [['b', 1]],
  );
  assert.deepEqual([run.result.steps[0].state, run.result.steps[0].runs.skipped], ['done', 1]);
});

test('an empty value is not an absent one', async () => {
  const { outputs } = await toyRig().run(`${ABSENT}  gone -> mark -> b`, { inputs: { a: '' } });
  assert.deepEqual(outputs, { b: '!' });
});

test('a feed that only a skipped step would have read is ended', async () => {
  const machine = `${ABSENT}  () -> ticks -> t  gone -> words -> w  (t, with=w) -> pair -> b`;
  const { result } = await toyRig().run(machine, { inputs });
  assert.equal(result.terminals.get('b').kind, 'NotProduced');
});
