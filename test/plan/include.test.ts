import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadMachine, wantedCaps } from '../../src/plan/load.js';
import { bindingsOf, load, refused, resolve, times, typeOf } from './toy-caps.js';

const files = {
  shout: 'text -> words -> w w -> upper{retry=2} -> loud',
  both: '(left, other=right) -> pair -> p (input=p, n=most) -> take -> few p -> count -> total',
  apart: 'a -> upper -> b c -> upper -> d',
  first: '(all, n=1) -> take -> one',
  outer: 's machine "shout" (text=t) -> s -> u (text=t) -> s -> ()',
};
const including = (name, text, types = {}) =>
  resolve(`m machine "${name}" ${text}`, { files, types });

test('an included machine is inlined once per use, with its policies', () => {
  const machine = including('shout', '(text=x) -> m -> y y -> m -> z');
  assert.deepEqual(
    machine.steps.map(({ name, policy, at }) => `${name} ${policy.retry} ${at.source.name}`),
    ['m#1/w 0 shout', 'y 2 shout', 'm#2/w 0 shout', 'z 2 shout'],
  );
  assert.equal(bindingsOf(machine, 'm#2/w'), 'input=y');
  assert.deepEqual([machine.inputs, machine.outputs], [['x'], ['z']]);
});

test('an output that is not taken is no output, though its step stays', () => {
  const machine = including('outer', '(t=x) -> m -> y');
  assert.deepEqual([machine.steps.at(-1).name, machine.outputs], ['m#1/s#2/loud', ['y']]);
});

test('a constant reaches the arguments that its input feeds, and is checked there', () => {
  const use = (most) => including('both', `(left=x, right=x, most=${most}) -> m -> (total=t, f)`);
  assert.equal(bindingsOf(use(3), 'f'), 'input=m#1/p n=3');
  refused(() => use(0), 'ConstantFailsValidation', '0');
});

test('types flow through an included machine, both ways', () => {
  assert.equal(typeOf(including('first', '() -> png -> p p -> m -> y'), 'y'), 'ext=png;image');
  assert.equal(typeOf(including('first', '(all=x) -> m -> y y -> upper -> z'), 'x'), 'text');
  assert.equal(typeOf(including('first', '(all=x) -> m -> y', { x: 'a' }), 'y'), 'a');
  const misfit = () => including('first', '() -> png -> p p -> m -> y y -> upper -> z');
  refused(misfit, 'SourceDoesNotConformToArg', 'y');
});

test('strands and circles are found after inlining', () => {
  assert.equal(including('apart', '(a=x, c=y) -> m -> (b=p, d=q)').strands, 2);
  assert.deepEqual(including('apart', '(a=x, c=p) -> m -> (b=p, d=q)').outputs, ['q']);
  refused(() => including('apart', '(a=q, c=p) -> m -> (b=p, d=q)'), 'CyclicMachineStrand');
});

test('each misuse of an included machine has its name and its place', () => {
  for (const [name, text, kind, underlined] of [
    ['nowhere', 'x -> upper -> y', 'UnknownMachineReference', '"nowhere"'],
    ['shout', '(text=x) -> m{retry=1} -> y', 'PolicyOnMachine', 'm'],
    ['apart', '(a=x, c=x) -> m -> y', 'UnnamedMachineTarget', 'y'],
    ['apart', '(a=x) -> m -> ()', 'MachineInputBinding', 'm'],
    ['shout', '(text=x, text=y) -> m -> ()', 'MachineInputBinding', 'text'],
    ['shout', 'x -> m -> y', 'UntypedMachineMember', 'x'],
    ['shout', '() -> png -> p p -> m -> y', 'UnmatchedMachineMember', 'p'],
    ['apart', 'x -> upper -> u (u, x) -> m -> ()', 'AmbiguousMachineMembers', 'u, x'],
    ['shout', '(txt=x) -> m -> y', 'UnknownMachineInput', 'txt'],
    ['shout', '(text=x) -> m -> (w=y)', 'UnknownMachineOutput', 'w'],
    ['shout', '(text=x) -> m -> (loud=y, loud=z)', 'MachineOutputTakenTwice', 'z'],
    ['shout', '() -> png -> p (text=p) -> m -> y', 'SourceDoesNotConformToMachineInput', 'p'],
  ]) {
    refused(() => including(name, text), kind, underlined);
  }
  const alone = () => loadMachine({ name: 'main', text: 'm machine "a" x -> m -> y' });
  refused(alone, 'MachineReferenceWithoutSource', '"a"');
});

test('a fault in an included machine is shown in its file, even if it is unused', () => {
  for (const [bad, underlined] of [
    ['x -> uper -> y', 'uper'],
    ['x => y', '='],
  ]) {
    const tree = { a: 'inner machine "bad" x -> upper -> y', bad };
    const work = () => resolve('m machine "a" x -> upper -> y', { files: tree });
    const { at, context } = refused(work, 'InvalidIncludedMachine', underlined);
    assert.equal(at.source.name, 'bad');
    assert.deepEqual(context, ['included by a as `inner`', 'included by main as `m`']);
  }
});

test('a machine cannot include itself', () => {
  const main = 'm machine "a" x -> upper -> y';
  const tree = { main, a: 'm machine "main" x -> upper -> y' };
  refused(() => load(main, tree), 'CyclicMachineReference', '"main"');
});

test('the caps wanted are those that a step uses, at any depth', () => {
  const text =
    '[f cap:z][g cap:unused] m machine "outer" a -> f -> b b -> collect -> c c -> upper -> d';
  const { aliases, urns } = wantedCaps(load(text, files));
  assert.deepEqual([aliases, urns.map(String)], [['words', 'upper'], ['cap:z']]);
});

test('includes that multiply or nest without end are refused', () => {
  const tower = (height, body) => {
    const floors = times(height, (i) => [
      `f${i}`,
      `m machine "f${i + 1}" n machine "f${i + 1}" ${body}`,
    ]);
    const tree = { ...Object.fromEntries(floors), [`f${height}`]: 'x -> upper -> y' };
    return () => resolve(tree.f0, { files: tree });
  };
  const doubling = '(x=x) -> m -> h (x=h) -> n -> y';
  assert.equal(tower(5, doubling)().steps.length, 32);
  assert.match(refused(tower(30, doubling), 'LimitExceeded').message, /steps/);
  assert.equal(tower(32, '(x=x) -> m -> y')().steps.length, 1);
  assert.match(
    refused(tower(33, '(x=x) -> m -> y'), 'LimitExceeded').message,
    /levels of includes/,
  );
});
