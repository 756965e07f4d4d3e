import assert from 'node:assert/strict';
import { test } from 'node:test';

import { RunArgumentLedger } from '../../src/execute/ledger.js';
import { TestFeed } from '../simulation/feed.js';
import { fail, requested, toyRig } from '../simulation/toys.js';

function withLedger(machine, inputs = {}, rig = toyRig()) {
  const plan = rig.plan(machine, { inputs });
  const ledger = new RunArgumentLedger(plan);
  const update = (name, value, option = 'with') => {
    return { step: plan.machine.steps.find((step) => step.name === name), option, values: [value] };
  };
  const set = (name, value) => ledger.apply([update(name, value)])[0];
  return { rig, ledger, update, set, start: () => rig.start(plan, { inputs, ledger }) };
}

test('an update reaches a step until its whole chain is dispatched, and never after', async () => {
  const machine = 'a -> wait{retry=1} -> b  b -> wait -> c  c -> mark -> d';
  const { rig, set, start } = withLedger(machine, { a: 'x' });
  const run = start();
  await rig.clock.advance(500);
  assert.equal(set('d', ' in time'), 'applied');
  await rig.clock.advance(1000);
  assert.equal(set('d', ' too late'), 'already-dispatched');
  assert.deepEqual((await run.end()).outputs, { d: 'x in time' });
});

test('in a map it reaches the runs to come, and says how many took the old value', async () => {
  const a = new TestFeed().push('x', 'y');
  const { rig, set, start } = withLedger('a -> mark -> b', { a });
  const run = start();
  await rig.clock.advance(1000);
  assert.equal(set('b', '?'), 'applied-to-remaining-bodies(2)');
  a.push('z').end();
  assert.deepEqual((await run.end()).outputs, { b: ['x!', 'y!', 'z?'] });
  assert.equal(set('b', '.'), 'already-dispatched');
});

test("once a map's items have ended, only a step with runs still to dispatch takes an update", async () => {
  const machine = 'ms -> mark -> b  (input=b, ms=ms) -> wait -> c  c -> mark{retry=1} -> d';
  const { rig, set, start } = withLedger(machine, { ms: ['1', '5000'] });
  const run = start();
  await rig.clock.advance(1000);
  assert.deepEqual(
    [set('b', '?'), set('d', '?')],
    ['already-dispatched', 'applied-to-remaining-bodies(1)'],
  );
  assert.deepEqual((await run.end()).outputs, { d: ['1!!', '5000!?'] });
});

test('a retry reads what its first attempt read', async () => {
  let attempts = 0;
  const flaky = {
    args: { with: 'old' },
    run: (_, args) => (attempts++ ? args.with : fail('resource')),
  };
  const a = new TestFeed().push('x');
  const { rig, set, start } = withLedger('a -> flaky{retry=1} -> b', { a }, toyRig({ flaky }));
  const run = start();
  await rig.clock.until(() => run.eventsOf('retried').length > 0);
  set('b', 'new');
  a.push('y').end();
  assert.deepEqual((await run.end()).outputs, { b: ['old', 'new'] });
});

test('one bad update refuses its whole batch', async () => {
  const machine = 'a -> mark -> b  (b, with="?") -> mark -> c  (c, with=a) -> mark -> d';
  const { ledger, update, start } = withLedger(machine, { a: 'x' });
  const bad = [
    [update('c', '.'), /binds the argument `with` of step c/],
    [update('d', '.'), /binds the argument `with` of step d/],
    [update('b', '.', 'wiht'), /step b has no argument `wiht`/],
    [{ ...update('b', '.'), values: [] }, /takes one value/],
    [withLedger(machine).update('b', '.'), /not a step of this plan/],
  ];
  for (const [each, message] of bad)
    assert.throws(() => ledger.apply([update('b', '#'), each]), message);
  assert.deepEqual((await start().end()).outputs, { d: 'x!?x' });
});

test('a required argument with no value, or the ledger of another plan, refuses the run', async () => {
  const { rig, start } = withLedger('a -> pair -> b', { a: 'x' });
  assert.match((await start().end()).failure.message, /step b needs its argument `with`/);
  assert.deepEqual(requested(rig), []);
  const { ledger } = withLedger('a -> mark -> b');
  const { failure } = await toyRig().run('a -> mark -> b', { inputs: { a: 'x' }, ledger });
  assert.match(failure.message, /another plan/);
});
