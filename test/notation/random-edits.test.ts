import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as edit from '../../src/notation/edit.js';
import type { Statement, WiringStatement } from '../../src/notation/syntax.js';
import { applyChanges } from './apply-changes.js';
import { machine, TOKENS } from '../plan/generate.js';
import { type Random, times } from '../simulation/random.js';
import { forSeeds } from '../support/seeds.js';
import { parse, scrambled, textOf } from './layouts.js';

/** What a statement means. Each list has pairs of a name, or '', and a value. */
function meaningOf(statement: Statement) {
  if (statement.kind !== 'wiring')
    return { cap: textOf(statement.at), sources: [], targets: [], policy: [] };
  const { step, sources, targets, writtenPolicy } = statement;
  return {
    cap: step.text,
    sources: sources.map(({ name, member }) => [
      name?.text ?? '',
      member.kind === 'node' ? member.node : `constant ${member.text}`,
    ]),
    targets: targets.map(({ name, node }) => [name?.text ?? '', node.text]),
    policy: writtenPolicy?.entries.map(({ key, value }) => [key.text, value.text]) ?? [],
  };
}
type Meaning = ReturnType<typeof meaningOf>;

interface Choice {
  readonly text: string;
  readonly random: Random;
  readonly wiring: WiringStatement;
  readonly at: number;
  /** A node that exists, and a name that is free. */
  readonly node: string;
  readonly fresh: string;
  /** Each edit changes these to what it should give. */
  readonly own: Meaning;
  readonly all: Meaning[];
}

const isNode = ([, value]: string[]) => !value.startsWith('constant ');
const swap = (pairs: string[][], from: string, to: string) =>
  pairs.forEach((pair) => pair[1] === from && (pair[1] = to));

const EDITS: Record<string, (choice: Choice) => edit.TextChange[] | undefined> = {
  addStep({ text, node, fresh, all }) {
    all.push({ cap: 'added', sources: [['', node]], targets: [['', fresh]], policy: [] });
    return edit.addStep(text, { cap: 'added', source: node, target: fresh });
  },
  addBetween({ text, wiring, fresh, own, all }) {
    const index = own.sources.findIndex(isNode);
    if (index < 0) return undefined;
    const source = own.sources[index][1];
    own.sources[index][1] = fresh;
    all.push({ cap: 'added', sources: [['', source]], targets: [['', fresh]], policy: [] });
    const step = { cap: 'added', source, target: fresh };
    return edit.addStep(text, step, wiring.sources[index].at.start);
  },
  removeStep({ text, at, own, all }) {
    all.splice(all.indexOf(own), 1);
    const nodes = own.sources.filter(isNode);
    const fed = nodes.length === 1 ? nodes : nodes.filter(([name]) => !name);
    const main = own.targets.find(([name]) => !name)?.[1];
    for (const other of all) {
      if (main && fed.length === 1) swap(other.sources, main, fed[0][1]);
      other.policy = other.policy.filter(
        ([, value]) => !own.targets.some(([, node]) => node === value),
      );
    }
    return edit.removeStep(text, at);
  },
  wire({ text, random, at, node, own }) {
    const argument = random.pick(undefined, 'other', 'true');
    if (!argument && own.sources.every(([name]) => name)) own.sources.unshift(['', node]);
    else own.sources.push([argument ?? '', node]);
    return edit.wire(text, at, node, { argument });
  },
  rewire({ text, random, wiring, at, node, own }) {
    if (own.sources.length === 0) return undefined;
    const index = random.below(own.sources.length);
    own.sources[index][1] = node;
    return edit.wire(text, at, node, { replacing: wiring.sources[index].member.at.start });
  },
  unwire({ text, random, wiring, own }) {
    if (own.sources.length === 0) return undefined;
    const index = random.below(own.sources.length);
    own.sources.splice(index, 1);
    return edit.unwire(text, wiring.sources[index].member.at.start);
  },
  setArgument({ text, random, at, own }) {
    const name = random.pick('n', 'x', ...own.sources.map(([name]) => name).filter(Boolean));
    const words = times(random.below(4), () => random.pick(...TOKENS, '1.50', 'true', ' ', '😀'));
    const value = random.chance(0.3) ? undefined : { text: words.join('').toWellFormed() };
    const first = own.sources.findIndex(([each]) => each === name);
    own.sources = own.sources.filter(([each]) => each !== name);
    if (value)
      own.sources.splice(first < 0 ? Infinity : first, 0, [name, `constant ${value.text}`]);
    return edit.setArgument(text, at, name, value);
  },
  addTarget({ text, random, at, fresh, own }) {
    const output = random.pick('', 'error');
    if (own.targets.some(([name]) => name === output)) return undefined;
    own.targets.splice(output ? Infinity : 0, 0, [output, fresh]);
    return edit.addTarget(text, at, fresh, output || undefined);
  },
  rename({ text, node, fresh, all }) {
    for (const each of all) swap([...each.sources, ...each.targets, ...each.policy], node, fresh);
    return edit.renameNode(text, node, fresh);
  },
};

function editOnce(text: string, random: Random, turn: number): string {
  const before = parse(text);
  const wirings = before.statements.filter((each) => each.kind === 'wiring');
  if (wirings.length === 0) return text;
  const wiring = random.pick(...wirings);
  const meanings = before.statements.map(meaningOf);
  const all = [...meanings];
  const nodes = all.flatMap(({ sources, targets }) => [...sources, ...targets].filter(isNode));
  const name = random.pick(...Object.keys(EDITS));
  const changes = EDITS[name]({
    ...{ text, random, wiring, all, own: all[before.statements.indexOf(wiring)] },
    at: wiring.at.start + random.below(wiring.at.end - wiring.at.start),
    node: random.pick('in1', ...nodes.map(([, node]) => node)),
    fresh: `new${turn}${random.pick('', '-')}`,
  });
  if (!changes) return text;
  const edited = applyChanges(text, changes);
  const story = `${name}: ${JSON.stringify(text)} became ${JSON.stringify(edited)}`;
  const after = parse(edited);

  // Where a new step stands means nothing, but the others keep their order.
  const isNew = ({ cap, targets }: Meaning) =>
    Number(cap === 'added' && targets.some(([, node]) => node.replace('-', '') === `new${turn}`));
  const ordered = (list: Meaning[]) => list.toSorted((a, b) => isNew(a) - isNew(b));
  assert.deepEqual(ordered(after.statements.map(meaningOf)), ordered(all), story);
  assert.deepEqual(after.comments.map(textOf), before.comments.map(textOf), story);
  assert.equal(edited.startsWith('\ufeff'), text.startsWith('\ufeff'), story);
  if (!/(?<!\r)\n|\r(?!\n)/.test(text)) assert.doesNotMatch(edited, /(?<!\r)\n|\r(?!\n)/, story);

  // A change lies in a statement whose meaning changes, or in the blanks around that on its lines.
  const touched = before.statements.filter(
    (each, index) =>
      each === wiring ||
      !all.includes(meanings[index]) ||
      JSON.stringify(meanings[index]) !== JSON.stringify(meaningOf(each)),
  );
  changes.forEach(({ start, end, text: put }, index) => {
    assert.ok(index === 0 || changes[index - 1].end < start, story);
    let reached = start;
    for (const { at } of touched)
      if (/^\s*$/.test(text.slice(reached, at.start))) reached = Math.max(reached, at.end);
    const isNear = touched.some(
      ({ at }) => start <= at.end && /^[ \t]*$/.test(text.slice(start, at.start)),
    );
    const isInside = isNear && /^[ \t]*(\r\n?|\n)?$/.test(text.slice(reached, end));
    assert.ok(isInside || (start === end && put.includes('-> added ->')), story);
  });
  return edited;
}

test('random edits give what they mean, and leave the rest of the text as it was', () => {
  forSeeds(400, (random) => {
    const extra = random.pick('', '\n(x={"b": [1e3, []], "a": "#]"}, x=null) -> one{rate=.5} -> z');
    let text = machine(random) + extra;
    if (random.chance(0.7)) text = scrambled(text, random);
    if (random.chance(0.3)) text = `\ufeff${text.replace(/\r\n?|\n/g, '\r\n')}`;
    for (let turn = 0; turn < 8; turn++) text = editOnce(text, random, turn);
    return 'edited';
  });
});
