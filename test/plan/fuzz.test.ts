import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Failure } from '../../src/events/failure.js';
import { positionOf } from '../../src/events/position.js';
import { Gates } from '../../src/execute/gates.js';
import { planJson } from '../../src/plan/json.js';
import { stepsOf } from '../../src/plan/layout/liveness.js';
import { planMachine } from '../../src/plan/layout/plan-machine.js';
import { slotsOf } from '../../src/plan/layout/units.js';
import type { MachinePlan, Unit } from '../../src/plan/plan.js';
import { type Random, times } from '../simulation/random.js';
import { forSeeds } from '../support/seeds.js';
import { damaged, FILES, HEADERS, machine, TOKENS } from './generate.js';
import { refused, resolve } from './toy-caps.js';

/** A step's unit waits for those of the steps in its `after`, and no units wait for each other. */
function assertGatesHold(plan: MachinePlan) {
  const { units } = plan.root;
  const gates = new Gates({ plan });
  for (const unit of units) {
    const awaited = gates.awaitedBy(unit).flatMap(stepsOf);
    assert.ok(stepsOf(unit).every(({ after }) => after.every((step) => awaited.includes(step))));
  }
  const left = new Set(units);
  const waits = (unit: Unit) =>
    gates.awaitedBy(unit).some((other) => left.has(other)) ||
    [...left].flatMap(slotsOf).some((slot) => unit.needs.some((read) => read.slot === slot));
  while (left.size > 0) assert.ok(left.delete([...left].find((unit) => !waits(unit))), 'a hang');
}

/** Answers `planned`, or the kind of a refusal that says where and what to do. */
function outcomeOf(text: string, random: Random, hidden = []): string {
  try {
    const resolved = resolve(text, { files: FILES, hidden });
    const shape = () =>
      random.pick(
        {},
        { sequence: true },
        { sequence: true, live: true },
        { sequence: true, files: true },
      );
    const plan = planMachine(resolved, {
      inputs: new Map(resolved.inputs.map((name) => [name, shape()])),
      poolsOf: () => random.pick([], [], ['a'], ['b']),
      mapFailure: random.pick('Fail', 'DropItem'),
      resultsPerFile: random.chance(0.5),
      resume: random.chance(0.2),
    });
    const { nodes, edges, steps } = planJson(plan);
    const makers = new Map(nodes.map(({ name, step }) => [name, step]));
    for (const { node, from, to } of edges)
      assert.ok(makers.get(node) === from && (from ?? -1) < to);
    assert.equal(steps.length, resolved.steps.length);
    assertGatesHold(plan);
    return 'planned';
  } catch (thrown) {
    for (const error of [thrown, ...(thrown.others ?? [])]) {
      const isRefusal = error instanceof Failure && error.class === 'input';
      assert.ok(isRefusal && error.at && error.hint, `${error.stack}\n${text.slice(0, 2000)}`);
      const { source, start, end } = error.at;
      assert.ok(0 <= start && start <= end && end <= source.text.length, error.message);
    }
    return thrown.kind;
  }
}

test('a generated machine, whole or damaged, is planned or refused at a place', (t) => {
  const outcomes = forSeeds(1000, (random) => {
    let text = machine(random);
    for (let edits = random.pick(0, 0, 1, 1, 3); edits > 0; edits--) text = damaged(text, random);
    return outcomeOf(text, random);
  });
  t.diagnostic(JSON.stringify(outcomes));
  assert.ok(process.env.SEEDS || (outcomes.planned > 200 && Object.keys(outcomes).length > 10));
});

/** Each makes one mistake in a wiring. */
const MISTAKES: [RegExp, string][] = [
  [/-> \w+/, '$&qq'],
  [/->/, '=>'],
  [/(.*)->/, '$1'],
  [/-> [^>]*$/, '->'],
  [/-> (\w+)/, '-> $1{retry=many}'],
  [/\)/, ''],
  [/\(/, '['],
  [/, /, ' '],
  [/(\w+)=(?=.*->.*->)/, '$1qq='],
  [/(kept|log|p)=/, '$1qq='],
  [/n=2/, 'n=0'],
  [/"text"/, '"text'],
];

test('each mistake in a good machine is one error, on its own line', () => {
  const outcomes = forSeeds(1500, (random) => {
    const good = machine(random);
    if (outcomeOf(good, random) !== 'planned') return 'no good machine';
    const lines = good.split('\n');
    const wrong = lines.flatMap((line, at) => {
      // One wiring may run on into the next, so the line after a mistake stays whole.
      if (at < HEADERS.length || at % 2 === 1 || random.chance(0.3)) return [];
      lines[at] = line.replace(...random.pick(...MISTAKES.filter(([slip]) => slip.test(line))));
      return [at + 1];
    });
    if (wrong.length === 0) return 'no mistake';
    const text = lines.join('\n');
    assert.throws(
      () => resolve(text, { files: FILES }),
      (first: Failure) => {
        const errors = [first, ...first.others];
        const found = errors.map(({ at }) => positionOf(at!).line).sort((a, b) => a - b);
        // What is missing at the end of a line is noticed on the next.
        const own = found.map((line) => (wrong.includes(line) ? line : line - 1));
        assert.deepEqual(own, wrong, [text, ...errors.map(({ message }) => message)].join('\n'));
        return true;
      },
    );
    return wrong.length > 1 ? 'several' : 'one';
  });
  assert.ok(process.env.SEEDS || (outcomes.one > 100 && outcomes.several > 30));
});

test('a good machine is still planned when some of its caps are not seen', () => {
  const names = 'upper words join count take title unzip pair among sift png print scale'.split(
    ' ',
  );
  forSeeds(500, (random) => {
    const text = machine(random);
    if (outcomeOf(text, random) !== 'planned') return 'no good machine';
    const hidden = names.filter(() => random.chance(0.3));
    assert.equal(outcomeOf(text, random, hidden), 'planned', `${hidden}\n${text}`);
    return 'planned';
  });
});

test('a huge or deep machine is refused in a few words', () => {
  const long = (piece: string) => piece.repeat(200_000);
  for (const [text, kind] of [
    [long('['), 'ParseError'],
    [`(a, n=${long('[')}`, 'LimitExceeded'],
    [long('a'), 'LimitExceeded'],
    [`f cap:${long('x')}\na -> f -> b`, 'UnknownCap'],
    [`f cap:in=${long('x')}\na -> f -> b`, 'InvalidCapUrn'],
    [`m machine "${long('x')}" a -> m -> b`, 'UnknownMachineReference'],
  ]) {
    assert.ok(refused(() => resolve(text), kind).message.length < 1100);
  }
});

test('a heap of tokens or of random bytes is refused at a place', () => {
  forSeeds(1500, (random) => {
    const piece = random.pick(
      () => random.pick(...TOKENS),
      () => String.fromCharCode(random.below(0x100)),
    );
    const start = random.pick('', 'f cap:', 'f cap:in="media:', '(a, n=', 'a -> f{');
    return outcomeOf(start + times(random.below(20), piece).join(''), random);
  });
});
