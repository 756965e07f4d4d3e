import assert from 'node:assert/strict';
import { test } from 'node:test';

import { TestFeed } from '../simulation/feed.js';
import { requested, toyRig } from '../simulation/toys.js';

const inputs = { a: ['a0', 'a1', 'a2'], b: ['b0', 'b1', 'b2'] };
const dropping = { inputs, mapFailure: 'DropItem' };
const ZIP = '(input=a, with=b) -> pair -> ab';

test('run i of a zip takes item i of each sequence', async () => {
  const { outputs } = await toyRig().run(ZIP, { inputs });
  assert.deepEqual(outputs, { ab: ['a0/b0', 'a1/b1', 'a2/b2'] });
});

test('known lengths that differ fail before any run, and each is named', async () => {
  const rig = toyRig();
  const { failure } = await rig.run(ZIP, { inputs: { ...inputs, b: ['b0'] } });
  assert.deepEqual([failure.kind, failure.step], ['ZipLengthMismatch', 'ab']);
  assert.match(failure.message, /a has 3, b has 1/);
  assert.deepEqual(requested(rig), []);
});

test('a live zip fails when one side ends early, without waiting for the other', async () => {
  const rig = toyRig();
  const [a, b] = [new TestFeed().push('a0', 'a1'), new TestFeed().push('b0')];
  const run = rig.start(ZIP, { inputs: { a, b } });
  await rig.clock.until(() => run.outputs.ab?.length === 1);
  b.end();
  const { failure, outputs } = await run.end();
  assert.match(failure.message, /a has at least 2, b ended after 1/);
  assert.deepEqual(outputs, { ab: ['a0/b0'] });
});

test('results of maps over the same items pair by index, and a gap drops the pair', async () => {
  const machine = `
    (a, not="a0") -> keep -> x
    x -> join -> all
    (a, with=all) -> mark -> marked
    (marked, not="a2") -> keep -> y
    y -> collect -> ys
    (x, with=ys) -> pair -> xy`;
  const { outputs } = await toyRig().run(machine, { inputs: { a: inputs.a } });
  assert.deepEqual(outputs, { xy: ['a1/a1a1+a2'] });
});

test('results of a zip and of a map over one of its sides pair by index', async () => {
  const machine = `
    ${ZIP}
    (ab, not="a0") -> keep -> x
    (b, not="b2") -> keep -> y
    (x, with=y) -> pair -> xy`;
  assert.deepEqual((await toyRig().run(machine, { inputs })).outputs, { xy: ['a1/b1/b1'] });
});

test('a dropped item takes its partner in an unrelated sequence with it', async () => {
  const machine = `
    (input=a, on="a0") -> check -> x
    (input=b, on="b2") -> check -> y
    (x, with=y) -> pair -> xy`;
  const { outputs, result } = await toyRig().run(machine, dropping);
  assert.deepEqual([result.verdict, outputs], ['tolerated', { xy: ['a1/b1'] }]);
});

const DETOURS = {
  'a collect': 'x -> collect -> x2  y -> collect -> y2',
  'a second map': `
    x -> collect -> xs  xs -> upper -> X  X -> collect -> x2
    y -> collect -> ys  ys -> upper -> Y  Y -> collect -> y2`,
};

for (const [detour, wirings] of Object.entries(DETOURS)) {
  test(`the gap of a dropped item outlasts ${detour}`, async () => {
    const machine = `
      (input=a, on="a0") -> check -> x
      (input=b, on="b2") -> check -> y
      ${wirings}
      (x2, with=y2) -> pair -> xy`;
    const { outputs, result } = await toyRig().run(machine, dropping);
    assert.deepEqual(
      outputs.xy.map((text) => text.toLowerCase()),
      ['a1/b1'],
    );
    assert.equal(result.maps.flatMap(({ failures }) => failures).length, 2);
  });
}

test('the gap of a dropped item outlasts the flattening of nested maps', async () => {
  const machine = `
    a -> words -> w
    w -> check -> x
    (input=b, on="b2") -> check -> y
    (x, with=y) -> pair -> xy`;
  const nested = { ...dropping, inputs: { ...inputs, a: ['bad w1', 'w2'] } };
  assert.deepEqual((await toyRig().run(machine, nested)).outputs, { xy: ['w1/b1'] });
});

const UNKNOWN_DEBTS = {
  'a sequence': 'ca -> words -> x  cb -> words -> y',
  'a sequence, through a second map': `
    ca -> words -> wa  wa -> collect -> was  was -> mark -> x
    cb -> words -> wb  wb -> collect -> wbs  wbs -> mark -> y`,
  'an item or none': '(ca, not="bad") -> keep -> ka  ka -> mark -> x  cb -> keep -> y',
  'an item or none, through a map over what may be absent': `
    (ca, not="bad") -> keep -> ka  ka -> words -> wa  wa -> upper -> ua  ua -> join -> x
    cb -> keep -> kb  kb -> words -> wb  wb -> upper -> ub  ub -> join -> y`,
};

for (const [debt, wirings] of Object.entries(UNKNOWN_DEBTS)) {
  test(`a zip by count fails rather than guess, after a dropped run that owed ${debt}`, async () => {
    const machine = `
      a -> check -> ca  b -> check -> cb  ${wirings}
      x -> collect -> xs  y -> collect -> ys  (xs, with=ys) -> pair -> xy`;
    const uneven = { a: ['bad a1', 'a2', 'a3 a4'], b: ['b0 b1', 'b2', 'bad b4'] };
    const { failure, outputs } = await toyRig().run(machine, { ...dropping, inputs: uneven });
    assert.match(failure.message, /^xs cannot be paired item by item/);
    assert.deepEqual(outputs.xy ?? [], []);
  });
}
