import assert from 'node:assert/strict';
import { test } from 'node:test';
import { COLLECT, IDENTITY } from '../../src/plan/builtins.js';
import { bindingsOf, refused, resolve, times, toyCap, typeOf } from './toy-caps.js';

const UPPER = 'cap:upper;in=media:text;out=media:text';

test('steps are ordered, named and grouped into strands', () => {
  const machine = resolve('z -> print -> () b -> upper -> y t -> words -> z (n=2, b) -> take -> c');
  assert.deepEqual(
    machine.steps.map(({ index, name, strand }) => `${index} ${name} ${strand}`),
    ['0 z 0', '1 print 0', '2 y 1', '3 c 1'],
  );
  assert.deepEqual([machine.inputs, machine.outputs, machine.strands], [['t', 'b'], ['c', 'y'], 2]);
});

test('built-in steps need no definition, and a header wins over them', () => {
  const caps = (text) => resolve(text).steps.map((step) => step.cap);
  const [collect, identity, same] = caps(
    'a -> collect -> b b -> identity -> c c -> id -> d id cap:effect=none',
  );
  assert.ok(collect === COLLECT && identity === IDENTITY && same === IDENTITY);
  assert.equal(caps(`a -> collect -> b collect ${UPPER}`)[0].title, 'upper');
});

test('an input has the narrowest type that its readers need, in any order', () => {
  const lines = ['x -> upper -> a', 'x -> toc -> b', 'x -> count -> c'];
  for (const text of [lines, lines.toReversed()]) {
    assert.equal(typeOf(resolve(text.join('\n')), 'x'), 'text;title');
  }
});

test('needs flow back through steps that keep or patch a type', () => {
  assert.equal(typeOf(resolve('x -> take -> y y -> identity -> z z -> upper -> u'), 'x'), 'text');
  assert.equal(typeOf(resolve('x -> to-gif -> y y -> tile -> z'), 'x'), 'ext=png;image;square');
});

test('types flow forward through them, and a gather has the join of its members', () => {
  const machine = resolve('() -> png -> p () -> gif -> g p -> take -> t (t, g) -> collect -> all');
  assert.equal(typeOf(machine, 't'), 'ext=png;image');
  assert.equal(typeOf(machine, 'all'), 'ext=gif|png;image');
});

test('a reader may narrow a produced node, and a further output may carry the input', () => {
  assert.equal(typeOf(resolve('x -> upper -> u u -> toc -> t'), 'u'), 'text;title');
  const machine = resolve('x -> title -> t t -> sift -> (log=l, n, kept=k)');
  assert.deepEqual(
    [...'lnk'].map((node) => typeOf(machine, node)),
    ['log;text', 'number', 'text;title'],
  );
});

test('a run may narrow an input, but not contradict it', () => {
  const given = (types) => resolve('x -> to-gif -> y y -> identity -> z', { types });
  assert.equal(typeOf(given({ x: 'image;ext=png;wide' }), 'z'), 'ext=gif;image;wide');
  assert.equal(typeOf(given({ x: '' }), 'x'), 'ext=png;image');
  refused(() => given({ x: 'text' }), 'NodeMediaConflict', 'x');
  refused(() => given({ y: 'image' }), 'UnknownMachineInput', 'y');
  const torn = 'x -> identity -> y y -> upper -> a y -> tile -> b';
  refused(() => resolve(torn, { types: { x: 'text' } }), 'SourceDoesNotConformToArg', 'y');
});

test('unnamed members go by type, to the closest fit, whatever their position', () => {
  const sources = '() -> png -> p x -> title -> t x -> upper -> u';
  assert.equal(bindingsOf(resolve(`${sources} (t, p) -> caption -> c`), 'c'), 'input=p heading=t');
  const all = resolve(`${sources} (t, u, p) -> caption -> c`);
  assert.equal(bindingsOf(all, 'c'), 'input=p label=u heading=t');
  assert.equal(bindingsOf(resolve(`${sources} u -> pair -> c`), 'c'), 'input=u');
});

test('a declared output lacks the keys that its type omits', () => {
  assert.equal(bindingsOf(resolve('x -> title -> t t -> flat -> f'), 'f'), 'input=t');
});

test('a gather keeps its written order', () => {
  const machine = resolve(
    'x -> upper -> a x -> title -> b (b, x, a) -> join -> j (x, all="s", all=a) -> among -> m',
  );
  assert.equal(bindingsOf(machine, 'j'), 'input=b,x,a');
  assert.equal(bindingsOf(machine, 'm'), 'input=x all="s",a');
});

test('a value of unknown type feeds any argument, and first one that needs a value', () => {
  const machine = resolve(`x -> unzip -> u  x -> unzip -> v  () -> png -> p
    u -> upper -> a  u -> tile -> b  (x, by=u) -> scale -> c
    (u, p) -> caption -> d  (u, v) -> join -> e  (a, u) -> scale -> f`);
  assert.equal(typeOf(machine, 'u'), '');
  assert.deepEqual(
    [...'def'].map((step) => bindingsOf(machine, step)),
    ['input=p label=u', 'input=u,v', 'input=a by=u'],
  );
});

test('a constant needs no media definition, and may feed the main input', () => {
  assert.equal(bindingsOf(resolve('(input="a", by=[1]) -> scale -> y'), 'y'), 'input="a" by=[1]');
});

test('each refusal has its name and its place', () => {
  const two = 'x -> upper -> a x -> upper -> b';
  for (const [text, kind, underlined, hint = /./] of [
    [`f ${UPPER}`, 'NoEdges', 'f'],
    [`f ${UPPER}\nf machine "m" x -> f -> y`, 'DuplicateAlias', 'f'],
    ['x -> bytes -> y', 'AliasNotACap', 'bytes'],
    ['x -> uper -> y', 'UndefinedAlias', 'uper', /`upper`/],
    ['x -> colect -> y', 'UndefinedAlias', 'colect', /`collect`/],
    ['[f cap:nothing] x -> f -> y', 'UnknownCap', 'cap:nothing'],
    ['x -> words -> words', 'NodeAliasCollision', 'words'],
    [`[f ${UPPER}] f -> upper -> y`, 'NodeAliasCollision', 'f'],
    ['x -> upper -> y x -> title -> y', 'NodeProducedTwice', 'y'],
    ['(x, othr=x) -> pair -> y', 'UnknownArgName', 'othr', /`other`/],
    ['x -> sift -> (zzz=y)', 'UnknownOutputName', 'zzz', /`kept`, `log`/],
    ['(x, y) -> pair -> z', 'UntypedMachineInput', 'y', /other=y/],
    ['x -> png -> z', 'UntypedMachineInput', 'x'],
    ['x -> upper -> a x -> tile -> b', 'NodeMediaConflict', 'x'],
    ['() -> png -> p p -> take -> t t -> upper -> u', 'NodeMediaConflict', 't'],
    ['x -> print -> y', 'NoMainOutput', 'y'],
    ['x -> sift -> (a, output=b)', 'OutputTakenTwice', 'b'],
    ['x -> upper -> u (input=u) -> toc -> t', 'SourceDoesNotConformToArg', 'u'],
    ['(x, by=1, by=2) -> scale -> y', 'ArgBoundTwice', 'by'],
    ['(x, n=0) -> take -> y', 'ConstantFailsValidation', '0'],
    ['(x, n="5") -> take -> y', 'ConstantFailsValidation', '"5"'],
    ['() -> png -> p p -> upper -> u', 'UnmatchedSourceInCapArgs', 'p'],
    [`${two} (a, b) -> upper -> c`, 'UnmatchedSourceInCapArgs', 'b'],
    [`${two} (a, b) -> pair -> c`, 'AmbiguousMachineNotation', 'a, b', /other=/],
    ['(by=2) -> scale -> y', 'MainInputUnbound', 'scale'],
    ['x -> count -> n n -> scale -> y', 'MainInputUnbound', 'scale'],
    ['x -> upper -> x', 'CyclicMachineStrand', 'x'],
  ] as [string, string, string, RegExp?][]) {
    assert.match(refused(() => resolve(text), kind, underlined).hint, hint);
  }
});

test('a circle is spelled out', () => {
  const circle = () => resolve('c -> upper -> a a -> upper -> b b -> upper -> c');
  assert.match(refused(circle, 'CyclicMachineStrand').message, /`a` is made from itself.*`b`, `c`/);
});

test('too many ways to place unnamed members are not all tried', () => {
  const args = Object.fromEntries(times(40, (i) => [`k${i}`, 'text']));
  const caps = [toyCap('wide', 'text', 'text', { args })];
  const text = `x -> upper -> a (${times(30, () => 'a')}) -> wide -> y`;
  refused(() => resolve(text, { caps }), 'LimitExceeded', 'wide');
});
