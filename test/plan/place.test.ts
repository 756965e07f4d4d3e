import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { placeSteps } from '../../src/plan/place.js';
import { refused, resolve, times, toyCap } from './toy-caps.js';

const pathOf = (scope) => (scope.parent ? [...pathOf(scope.parent), scope] : [scope]);

/** Each step's maps, as `docs/w`. A later map over the same nodes gets a `'`. */
function mapsOf(text, ...sequences) {
  const machine = resolve(text);
  const { scopes } = placeSteps(machine, new Set(sequences));
  const all = [...new Set(scopes.flatMap(pathOf))];
  const label = (map) => {
    const twins = all.filter(
      (each) => each.parent === map.parent && `${each.iterated}` === `${map.iterated}`,
    );
    return map.iterated.join('+') + "'".repeat(twins.indexOf(map));
  };
  const maps = (step) => pathOf(scopes[step.index]).slice(1).map(label).join('/');
  return machine.steps.map((step) => `${step.name}:${maps(step)}`).join(' ');
}

test('a map opens at a sequence, holds later steps and closes one level at a time', () => {
  const text = 'docs -> words -> w w -> upper -> u u -> title -> t t -> join -> j j -> count -> n';
  assert.equal(mapsOf(text), 'w: u:w t:w j: n:');
  assert.equal(mapsOf(text, 'docs'), 'w:docs u:docs/w t:docs/w j:docs n:');
});

test('collect leaves every map', () => {
  const text =
    'docs -> words -> w w -> upper -> u (u, w) -> collect -> all all -> identity -> same';
  assert.equal(mapsOf(text, 'docs'), 'w:docs u:docs/w all: same:all');
});

test('steps over one sequence share a map, and different sequences are zipped', () => {
  const text = 'a -> upper -> x b -> upper -> y (x, other=y) -> pair -> z';
  assert.equal(mapsOf(text, 'a'), 'x:a y: z:a');
  assert.equal(mapsOf(text, 'a', 'b'), 'x:a y:b z:x+y');
  assert.equal(mapsOf(text.replace('b ->', 'a ->'), 'a'), 'x:a y:a z:a');
});

test('a sequence is read whole, or as the item of the map that iterates it', () => {
  assert.equal(mapsOf('(a, all=a) -> among -> x', 'a'), 'x:a');
  assert.equal(mapsOf('a -> words -> w (w, other=a) -> pair -> x', 'a'), 'w:a x:a/w');
  assert.equal(mapsOf('a -> upper -> u (u, all=u) -> among -> x', 'a'), 'u:a x:a');
});

test('a step that needs what a map collects gets a new map', () => {
  const counted = 'a -> upper -> u u -> count -> n';
  const again = `${counted} (a, by=n) -> scale -> x (a, by=n) -> scale -> y a -> title -> z`;
  assert.equal(mapsOf(again, 'a'), "u:a n: x:a' y:a' z:a");
  assert.equal(mapsOf(`${counted} (u, by=n) -> scale -> x`, 'a'), 'u:a n: x:u');
  assert.equal(mapsOf('a -> upper -> u (a, all=u) -> among -> x', 'a'), "u:a x:a'");
});

test("two maps never wait for each other's collections", () => {
  const text = `a -> upper -> p  p -> count -> m  b -> upper -> q  q -> count -> n
    (a, by=n) -> scale -> x  (b, by=m) -> scale -> y`;
  assert.equal(mapsOf(text, 'a', 'b'), "p:a m: q:b n: x:a y:b'");
});

test('maps nest to a limit', () => {
  const nest = (depth) => times(depth + 1, (i) => `n${i} -> words -> n${i + 1}`).join('\n');
  assert.equal(pathOf(placeSteps(resolve(nest(32)), new Set()).scopes.at(-1)).length, 33);
  refused(() => placeSteps(resolve(nest(33)), new Set()), 'LimitExceeded', 'words');
});

test('a chain far longer than the call stack, and as wide a gather, are placed', () => {
  const chain = times(20_000, (i) => `n${i} -> identity -> n${i + 1}`).reverse();
  const machine = resolve(
    `${chain.join('\n')} (${times(20_000, (i) => `n${i + 1}`)}) -> join -> all`,
  );
  const { scopes, root, access } = placeSteps(machine, new Set(['n0']));
  assert.deepEqual([new Set(scopes).size, scopes.at(-1) === root, access.size], [2, true, 40_000]);
});

const caps = ['text', 'text...'].map((output, index) =>
  toyCap(`f${index}`, 'void', output, { args: { a: 'text', b: 'text', all: 'text...' } }),
);
const pick = fc.option(fc.nat(30), { freq: 2 });
const randomStep = fc.record({
  cap: fc.constantFrom('f0', 'f0', 'f0', 'f1', 'collect'),
  a: pick,
  b: pick,
  all: pick,
});
const randomMachine = fc
  .array(randomStep, { minLength: 2, maxLength: 14, size: 'max' })
  .map((steps) => {
    const nodes = ['s', 't', 'one'];
    const lines = steps.map(({ cap, ...picks }, index) => {
      const members = Object.entries(cap === 'collect' ? { input: picks.a ?? 0 } : picks)
        .filter(([, n]) => n !== null)
        .map(([arg, n]) => `${arg}=${nodes[n % nodes.length]}`);
      nodes.push(`n${index}`);
      return `(${members}) -> ${cap} -> n${index}`;
    });
    return lines.join('\n');
  });

/** Checks each access, and returns for every step and map what it waits for in its own scope. */
function waitsOf(machine, { root, scopes, access }) {
  const waits = new Map();
  for (const step of machine.steps) {
    const path = [...pathOf(scopes[step.index]), step];
    const iterated = new Set();
    for (const { arg, members } of step.bindings) {
      for (const member of members) {
        const { as, from } = access.get(member);
        const producer = machine.steps.find(({ name }) => name === member.node);
        const home = producer ? [...pathOf(scopes[producer.index]), producer] : [root, undefined];
        const viewer = as === 'item' ? from.parent : from;
        assert.ok(path.includes(from) && home.includes(viewer));
        const level = home.indexOf(viewer) + 1;
        const declared = producer ? producer.targets[0].output.isSequence : member.node !== 'one';
        const isSequence = declared || level < home.length - 1;
        assert.equal(as === 'item', isSequence && !arg.isSequence);
        if (as === 'item') assert.ok(from.iterated.includes(member.node));
        if (as === 'item' && from === scopes[step.index]) iterated.add(member.node);
        if (producer) waits.set(path[level], [...(waits.get(path[level]) ?? []), home[level]]);
      }
    }
    const opensMap = path.length > 2 && scopes.indexOf(scopes[step.index]) === step.index;
    if (opensMap) assert.deepEqual([...iterated].sort(), scopes[step.index].iterated);
  }
  return waits;
}

function waitsFor(waits, vertex) {
  const reached = new Set(waits.get(vertex));
  for (const each of reached) for (const next of waits.get(each) ?? []) reached.add(next);
  return reached;
}

test('every scope is acyclic, every access well formed, and no map is opened needlessly', () => {
  let reopened = 0;
  fc.assert(
    fc.property(randomMachine, (text) => {
      const machine = resolve(text, { caps });
      const placement = placeSteps(machine, new Set(['s', 't']));
      const waits = waitsOf(machine, placement);
      for (const vertex of waits.keys()) assert.ok(!waitsFor(waits, vertex).has(vertex));
      const maps = [...new Set(placement.scopes)];
      for (const [index, map] of maps.entries()) {
        for (const earlier of maps.slice(0, index)) {
          if (earlier.parent !== map.parent || `${earlier.iterated}` !== `${map.iterated}`)
            continue;
          assert.ok(waitsFor(waits, map).has(earlier));
          reopened++;
        }
      }
    }),
    { seed: 1, numRuns: 1500 },
  );
  assert.ok(reopened > 50, `only ${reopened} maps were opened again`);
});
