import assert from 'node:assert/strict';
import { test } from 'node:test';

import { validatePlan } from '../../src/plan/layout/validate.js';
import { TestFeed } from '../simulation/feed.js';
import { STREAM, toyRig } from '../simulation/toys.js';

const run = () => '';
const rig = toyRig(
  {
    both: { outputs: { side: 'text' }, run },
    maybe: { in: STREAM, out: { ...STREAM, optional: true }, run },
    spell: { out: STREAM, run },
    lonely: { concurrency: 1, run },
    left: { pool: 'left', run },
    right: { pool: 'right', run },
    'left-pass': { in: STREAM, out: STREAM, pool: 'left', run },
    'right-pass': { in: STREAM, out: STREAM, pool: 'right', run },
  },
  { pools: { left: 1, right: 1 } },
);

const unitsOf = (scope) => scope.units.flatMap((u) => (u.body ? [u, ...unitsOf(u.body)] : u));

/** Each chain as `its steps: why it ends`. */
function chains(machine, options?) {
  return unitsOf(rig.plan(machine, options).root)
    .filter(({ kind }) => kind === 'chain')
    .map(({ steps, boundary }) => `${steps.map(({ step }) => step.name).join(' ')}: ${boundary}`);
}

/** Each live read, as `node>reader`. The input `feed` is live. */
function liveReads(machine, options = {}) {
  const inputs = machine.includes('feed') ? { feed: new TestFeed() } : {};
  return unitsOf(rig.plan(machine, { inputs, ...options }).root).flatMap((unit) => {
    const first = unit.step ?? unit.steps?.[0].step ?? unit.steps?.[0];
    const reads = unit.needs.filter(({ live }) => live);
    return reads.map(({ node }) => `${node}>${first?.name ?? 'result'}`);
  });
}

test('a chain is as long as the rules allow, and constants do not end it', () => {
  const machine = 'a -> upper -> b  (b, with="?") -> mark -> c  c -> words -> d  d -> join -> e';
  assert.deepEqual(chains(machine), ['b c d e: output of the machine']);
});

const BOUNDARIES = [
  ['no output', 'a -> upper -> b  b -> print -> ()', 'b print'],
  ['several readers', 'a -> upper -> b  b -> upper -> c  b -> upper -> d'],
  ['several readers', 'a -> both -> (b, side=s)  b -> upper -> c'],
  ['not the main output', 'a -> both -> (side=b)  b -> upper -> c'],
  ['read in another scope', 'a -> words -> b  b -> upper -> c'],
  ['optional output', 'a -> keep -> b  b -> upper -> c'],
  ['policy', 'a -> upper{retry=1} -> b  b -> upper -> c'],
  ['policy', 'a -> upper -> b  b -> upper{on_error=absent} -> c'],
  ['reader has other inputs', 'a -> upper -> b  (b, with=a) -> pair -> c'],
  ['reader has other inputs', 'a -> upper -> b  (input="x", with=b) -> pair -> c'],
  ['gathered', 'a -> words -> b  (input=b, input="x") -> join -> c'],
  ['gathered', 'a -> upper -> b  b -> join -> c'],
  ['reader needs the whole', 'a -> spell -> b  b -> join -> c'],
  ['shared pool', 'a -> lonely -> b  b -> lonely -> c'],
  ['shared pool', 'a -> left -> b  b -> upper -> c  c -> left -> d', 'b c'],
  ['built-in reader', 'a -> upper -> b  b -> identity -> c'],
];

for (const [boundary, machine, steps = 'b'] of BOUNDARIES) {
  test(`${boundary} ends the chain in ${machine}`, () => {
    assert.equal(chains(machine)[0], `${steps}: ${boundary}`);
  });
}

test('an output that nobody takes, and pools that are apart, leave a chain whole', () => {
  const machine = 'a -> both -> b  b -> left -> c  c -> right -> d';
  assert.deepEqual(chains(machine), ['b c d: output of the machine']);
});

test('of the four hops, only that from a stream to a reader of the whole is a boundary', () => {
  const count = (from, to) => chains(`a -> ${from} -> b  b -> ${to} -> c`).length;
  assert.deepEqual([count('words', 'join'), count('words', 'count')], [1, 1]);
  assert.deepEqual([count('spell', 'join'), count('spell', 'count')], [2, 1]);
});

test('a body has chains of its own, which end where the map collects', () => {
  const machine = 'a -> upper -> b  b -> upper -> c  c -> join -> d';
  assert.deepEqual(chains(machine, { inputs: { a: ['x'] } }), [
    'b c: read in another scope',
    'd: output of the machine',
  ]);
});

test('a stream stays live through a map, a collect and a fan-out', () => {
  const machine = 'feed -> upper -> b  b -> collect -> c  c -> pass -> d  c -> count -> e';
  assert.deepEqual(liveReads(machine), ['feed>b', 'b>c', 'c>d', 'c>e', 'd>result']);
});

test('a reader waits if it needs the whole, has a policy, or takes the stream as an argument', () => {
  const machine =
    'feed -> join -> a  feed -> count{retry=1} -> b  (input="x", all=feed) -> among -> c';
  assert.deepEqual(liveReads(machine), []);
});

test('what a step with a policy or an optional output gives is read afterwards', () => {
  assert.deepEqual(liveReads('feed -> maybe -> a  a -> upper -> b'), ['feed>a', 'b>result']);
  assert.deepEqual(liveReads('() -> ticks{retry=1} -> a  a -> upper -> b'), ['b>result']);
});

test('a policy or an optional output inside a body leaves the map live', () => {
  const machine = 'feed -> keep{retry=1} -> a  a -> count -> b';
  assert.deepEqual(liveReads(machine), ['feed>a', 'a>b']);
});

test("a row's items leave its map early only if no failure can take them back", () => {
  const early = (mapFailure) => {
    const { root } = rig.plan('a -> spell -> b', { inputs: { a: ['x'] }, mapFailure });
    return root.units[0].exports[0].read.live;
  };
  assert.deepEqual([early('Fail'), early('DropItem')], [true, false]);
});

test('steps that share a bounded pool are never live together, neighbours or not', () => {
  const apart = 'feed -> left-pass -> a  a -> upper -> b  b -> left-pass -> c';
  assert.deepEqual(liveReads(apart), ['feed>a', 'a>b', 'c>result']);
  const beside = 'feed -> left-pass -> a  feed -> left -> b';
  assert.deepEqual(liveReads(beside), ['feed>a', 'a>result', 'b>result']);
});

test('two live groups never take the same two pools in opposite orders', () => {
  const machine = `
    x -> words -> w
    w -> left-pass -> a   a -> right -> b
    w -> right-pass -> c  c -> left -> d`;
  assert.deepEqual(liveReads(machine), ['a>b', 'b>result', 'd>result']);
});

test('a plan whose units would wait for ever is refused', () => {
  const plan = rig.plan('a -> upper{retry=1} -> b  b -> upper -> c');
  const withUnits = (units) => () => validatePlan({ ...plan, root: { ...plan.root, units } });
  assert.throws(withUnits(plan.root.units.toReversed()), { kind: 'NoIncomingData' });
  assert.throws(withUnits(plan.root.units.slice(1)), /a step is in no unit/);
});
