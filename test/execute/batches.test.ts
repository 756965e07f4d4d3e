import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const CAPS = `
export const picky = (text) => {
  if (text === '4321') throw new Error('not that one');
  return text;
};
export const fatal = (text) => (text === '4321' ? process.exit(9) : text);
import { existsSync, writeFileSync } from 'node:fs';
/** The fatal item waits until a later step holds an innocent one. */
let hold;
const isHeld = new Promise((resolve) => ((hold = resolve), existsSync('held') && resolve()));
export const fatalLater = async (text) => (text === '4321' ? isHeld.then(() => process.exit(9)) : text);
export const holds = (text) => (writeFileSync('held', ''), hold(), new Promise((resolve) => setTimeout(resolve, 100, text)));
export const even = { out: { optional: true }, run: (text) => (text % 2 ? undefined : text) };
export const tag = { args: { label: 'x' }, run: (text, { label }) => label + text };
export const pickyTag = { args: { label: 'x' }, run: (text, { label }) => label + picky(text) };
export const size = { in: { sequence: true }, run: (all) => all.length };
export const digits = { out: { sequence: true }, run: (text) => [...text] };
/** Item 5000 waits for item 5001, which is most likely in the same batch. */
let release;
const released = new Promise((resolve) => (release = resolve));
export const waits = (text) => (text === '5001' && release(), text === '5000' ? released.then(() => text) : text);
export const oftenStuck = (text) => (text % 2000 === 1999 ? new Promise(() => {}) : text);
export const stuck = (text) => (text === '5990' ? new Promise(() => {}) : text);
export const largeThenStuck = (text) => (text === '5989' ? 'x'.repeat(1e6) + '!' : stuck(text));
const items = { sequence: true, streaming: true };
/** Item 100 fails until item 101, which comes after it, has been made. */
let isPast = false;
export const shaky = (text) => {
  isPast ||= text === '101';
  if (text === '100' && !isPast) throw new Error('not yet');
  return text;
};
export const swell = (text) => (text < 5900 ? text : text.padEnd(1 << 18));
export const tenth = (text) => (text % 10 === 3 ? picky('4321') : text);
export const among = { args: { doc: { required: true } }, run: (text, { doc }) => String(doc.length) };
export const document = (text) => text.padEnd(20_000);
export const ids = { out: { sequence: true }, run: () => Array(200).fill('') };
const seen = new Set();
export const lookUp = { args: { table: { type: 'json' } }, run: (text, { table }) => seen.add(table).size + ' ' + table[text] };
export function* count(text) { for (let n = 0; n < Number(text); n++) yield String(n); }
export async function* lingers(text) { yield text; await new Promise(() => {}); }
export const quits = { in: items, start: () => ({ item: () => process.exit(9) }) };
export const checked = { in: items, out: items, start: (_, { emit }) => ({ item: (text) => emit(picky(text)) }) };
export const three = {
  in: items,
  out: items,
  async *run(input) {
    let left = 3;
    for await (const text of input) if ((yield text, --left) === 0) return;
  },
};
`;
const numbers = Array.from({ length: 6000 }, (_, n) => String(n));
const asLines = (items) => items.map((item) => `${item}\n`).join('');

function runWith(t, CAPDAG_EXTENSIONS, machine, args, piped) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS });
  return stage.run(machine, ['--module', 'caps.mjs', ...args], {
    stdin: { piped },
    env: { CAPDAG_EXTENSIONS },
  });
}

/** The same run with the extensions on and off. */
function bothWays(t, machine, args, piped = asLines(numbers)) {
  return Promise.all(['on', 'off'].map((each) => runWith(t, each, machine, args, piped)));
}

/**
 * Checks a run over numbers with the extensions on and off. Batches need thousands of items to grow.
 * Plain requests are grouped only on an idle machine, so scheduling.test.ts groups them by force, and
 * here they get a few windows of items around the one that matters.
 */
function bothWaysAround(t, item, check) {
  const around = numbers.slice(item - 600, item + 300);
  const checks = Object.entries({ on: numbers, off: around }).map(([extensions, items]) =>
    check(
      (machine, ...flags) => runWith(t, extensions, machine, ['--lines', ...flags], asLines(items)),
      items,
    ),
  );
  return Promise.all(checks);
}

test('in a batch of fused steps, failure and absence belong to one item and one step', async (t) => {
  const machine = 'l -> tag -> a\n(a, label="") -> tag -> b\nb -> picky -> p\np -> even -> e';
  await bothWaysAround(t, 4321, async (start, items) => {
    const run = await start(machine, '--keep-going', '--arg', 'a.label=');
    run.gave(asLines(items.filter((n) => n % 2 === 0)), 3);
    assert.deepEqual(
      run.events('dropped').map(({ step, item }) => [step, item]),
      [['p', items.indexOf('4321')]],
    );
    const done = (step) => run.events('step').findLast((event) => event.step === step).items.done;
    const { length } = items;
    assert.deepEqual(['a', 'b', 'p', 'e'].map(done), [length, length, length - 1, length - 1]);
  });
});

test('results that stay packed keep their places for a later map', async (t) => {
  const machine = 'l -> upper -> u\nu -> size -> m\n(u, label=m) -> pickyTag -> t';
  await bothWaysAround(t, 4321, async (start, items) => {
    const run = await start(machine, '--keep-going');
    run.gave(asLines(items.filter((n) => n !== '4321').map((n) => `${items.length}${n}`)), 3);
    assert.deepEqual(
      run.events('dropped').map(({ item }) => item),
      [items.indexOf('4321')],
    );
  });
});

test('what goes into a batch is measured as what comes out of it', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS });
  const flags = ['--module', 'caps.mjs', '--lines', '--stats'];
  const run = await stage.run('l -> picky -> p', flags, { stdin: { piped: 'ééé\n'.repeat(6000) } });
  const [step] = run.events('stats')[0].steps;
  assert.deepEqual([step.bytes_in, step.bytes_out], [18_000, 18_000]);
});

test('a death among several items is put down to none of them', async (t) => {
  await bothWaysAround(t, 4321, async (start) => {
    const [{ step, item, hint }] = (await start('l -> fatal -> f')).events('error');
    assert.deepEqual([step, item], ['f', null]);
    assert.match(hint, /--keep-going/);
  });
});

test('a death with one item open in two steps is put down to that item', async (t) => {
  for (const run of await bothWays(t, 'l -> lingers -> s  s -> quits -> q', ['--lines'], 'x\n')) {
    assert.equal(run.events('error')[0].item, 0);
  }
});

describe('no feature takes a map off batches', { concurrency: 2 }, () => {
  for (const [name, machine, expected, ...flags] of [
    ['a retry, which holds back no other item', 'l -> shaky{retry=1} -> s', numbers],
    [
      'many tolerated failures',
      'l -> tenth{on_error=absent} -> t\nt -> upper -> s',
      numbers.filter((n) => n % 10 !== 3),
    ],
    [
      'the rerun after a death',
      'l -> upper -> u\nu -> fatal -> s',
      numbers.toSpliced(4321, 1),
      '--keep-going',
    ],
    ['a tolerated failure', 'l -> picky{on_error=absent} -> s', numbers.toSpliced(4321, 1)],
    [
      'an argument for each item',
      'l -> upper -> u\n(u, label=l) -> tag -> s',
      numbers.map((n) => n + n),
    ],
    [
      'a sequence for each item, and a map over that',
      'l -> digits -> d\nd -> upper -> s',
      [...numbers.join('')],
    ],
    [
      'the same, joined again',
      'l -> digits -> d\nd -> upper -> u\n(u, sep="") -> join -> s',
      numbers,
    ],
    ['a step that streams', 'l -> words -> s', numbers],
    ['--resume', 'l -> upper -> u\nu -> shaky{retry=1} -> s', numbers, '--resume'],
    [
      'a large argument, which is sent and decoded once',
      'l -> lookUp -> s',
      numbers.map((n) => `1 ${n}`),
      '--arg',
      'table=@table.json',
    ],
  ]) {
    test(name, async (t) => {
      const stage = new Stage(t);
      const table = JSON.stringify([...numbers, 'x'.repeat(1 << 20)]);
      stage.write({ 'caps.mjs': CAPS, 'n.txt': asLines(numbers), 'table.json': table });
      const args = [
        'n.txt',
        '--lines',
        '--module',
        'caps.mjs',
        '--trace-frames',
        'frames',
        ...flags,
      ];
      assert.equal((await stage.run(machine, args)).stdout, asLines(expected));
      const requests = stage.read('frames').split('"REQ"').length - 1;
      assert.ok(requests > 0 && requests < numbers.length * 0.75, `${requests} requests`);
    });
  }
});

test('short generators run one after another, with no turn of the event loop for each', async (t) => {
  const stage = new Stage(t);
  const caps =
    'let turns = 0; export function* turn() { queueMicrotask(() => turns++); yield `${turns}`; }';
  stage.write({ 'caps.mjs': caps, 'n.txt': asLines(numbers) });
  const run = await stage.run('l -> turn -> t', ['n.txt', '--lines', '--module', 'caps.mjs']);
  const seen = run.stdout.trimEnd().split('\n');
  assert.equal(seen.length, numbers.length);
  assert.ok(new Set(seen).size < numbers.length * 0.75);
});

test('a run of a batch may give a sequence', async (t) => {
  const some = numbers.slice(0, 1500);
  for (const run of await bothWays(t, 'l -> digits -> d', ['--lines'], asLines(some))) {
    run.gave(asLines([...some.join('')]));
  }
});

test('a run that waits does not hold up the rest of its batch', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS });
  const piped = asLines(numbers);
  (
    await stage.run('l -> waits -> w', ['--module', 'caps.mjs', '--lines'], { stdin: { piped } })
  ).gave(piped);
});

const beforeStuck = (items) => items.slice(0, items.indexOf('5990'));
const BODIES = {
  'one step': 'l -> stuck -> s',
  'fused steps': '(l, label="") -> tag -> a\na -> stuck -> b\n(b, label="") -> tag -> s',
  'two cartridges': 'l -> upper -> a\na -> stuck -> b\nb -> upper -> s',
};

for (const [name, body] of Object.entries(BODIES)) {
  test(`a run that never ends holds back no earlier result of its batch: ${name}`, async (t) => {
    await bothWaysAround(t, 5990, async (start, items) => {
      const before = beforeStuck(items);
      for (const flags of [[], ['--keep-going']])
        (await start(`${body}\n(s, n=${before.length}) -> take -> t`, ...flags)).gave(
          asLines(before),
        );
    });
  });
}

test('nor does it keep them from the chains after its own', async (t) => {
  await bothWaysAround(t, 5990, async (start, items) => {
    const before = beforeStuck(items);
    const machine = `l -> stuck -> s   s -> upper -> u   s -> lower -> d
      (u, n=${before.length}) -> take -> first   (d, n=${before.length}) -> take -> second
      (first, second) -> concat -> both`;
    (await start(machine)).gave(before.join('').repeat(2));
  });
});

for (const [setting, wanted] of [
  ['workers = 2\nemit = "round_robin"', numbers.slice(0, 5990)],
  ['collect = "first_come"', numbers.filter((n) => n !== '5990')],
]) {
  test(`nor in a farm with ${setting.split('\n').at(-1)}`, async (t) => {
    const stage = new Stage(t);
    stage.write({ 'caps.mjs': CAPS, 'd.toml': `[steps.s]\n${setting}` });
    const machine = `l -> stuck -> s\n(s, n=${wanted.length}) -> take -> t`;
    const flags = ['--module', 'caps.mjs', '--lines', '--deploy', 'd.toml'];
    const run = await stage.run(machine, flags, { stdin: { piped: asLines(numbers) } });
    assert.deepEqual(run.stdout.trim().split('\n').sort(), wanted.toSorted());
  });
}

test('the runs that left a batch count as completed, though the rest is cut off', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.mjs': CAPS,
    'run.mjs': `import * as capdag from 'capdag';
      const host = await capdag.Host.open({ modules: ['caps.mjs'] });
      const text = 'n -> count -> c  c -> stuck -> s  (s, n=5990) -> take -> t';
      const loaded = capdag.loadMachine({ name: 'm', text });
      const plan = capdag.planMachine(capdag.resolveMachine(loaded, await host.definitionsFor(loaded)));
      const inputs = new Map([['n', new capdag.Item('5991')]]);
      console.log((await capdag.executePlan(plan, host.runtime, { inputs })).maps[0].completed);
      await host.close();`,
  });
  (await stage.shell('"$NODE" run.mjs').ended()).gave('5990\n');
});

test('under first_come, a run that never ends does not keep the room of its whole batch', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'd.toml': '[steps.s]\ncollect = "first_come"' });
  const machine = 'n -> count -> c\nc -> oftenStuck -> s\n(s, n=39980) -> take -> t';
  const flags = ['--module', 'caps.mjs', '--deploy', 'd.toml', '--input', 'n=40000'];
  const { stdout } = await stage.run(machine, flags);
  assert.equal(new Set(stdout.trim().split('\n')).size, 39_980);
});

test('a failure inside fused streams is put down to its own step', async (t) => {
  const machine = 'n -> count -> c\nc -> checked -> first\nfirst -> checked -> second';
  for (const run of await bothWays(t, machine, [], '5000')) {
    run.failed(1, 'not that one', 'caps.mjs:3');
    assert.equal(run.events('error')[0].step, 'first');
  }
});

test('a fused step that has had enough ends the endless one before it', async (t) => {
  for (const run of await bothWays(t, 'n -> count -> c\nc -> three -> t', [], 'Infinity')) {
    run.gave('0\n1\n2\n');
  }
});

test('a function that spins past its timeout takes no other item with it', async (t) => {
  const stage = new Stage(t);
  const spin = "(text) => { while (text === 'b'); return text; }";
  stage.write({ 'caps.mjs': `export const spin = { timeout: 1, run: ${spin} };` });
  const flags = ['--module', 'caps.mjs', '--lines', '--keep-going'];
  const run = await stage.run('l -> spin -> s', flags, { stdin: { piped: 'a\nb\nc\nd\n' } });
  run.gave('a\nc\nd\n', 3);
  assert.deepEqual(
    run.events('dropped').map(({ item }) => item),
    [1],
  );
});

test('a run that stays does not keep the results that its batch has passed on', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'n.txt': asLines(numbers) });
  const run = stage.start('l -> largeThenStuck -> s', ['n.txt', '--lines', '--module', 'caps.mjs']);
  await run.until(() => run.stdout.endsWith('!\n'), 'the large result');
  const spools = () =>
    readdirSync(stage.tmp, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  assert.ok(await stage.eventually(() => spools().length === 0));
});

test('under on_error=absent, a death costs only the item that caused it', async (t) => {
  const some = numbers.slice(4310, 4330);
  for (const run of await bothWays(
    t,
    'l -> fatal{on_error=absent} -> f',
    ['--lines'],
    asLines(some),
  )) {
    run.gave(asLines(some.filter((text) => text !== '4321')), 3);
    assert.deepEqual(
      run.events('tolerated').map(({ source }) => source),
      ['4321'],
    );
  }
});

test('nor does it fail a later step of the same process', async (t) => {
  const machine = 'l -> fatalLater{on_error=absent} -> f\nf -> holds -> h';
  for (const run of await bothWays(t, machine, ['--lines'], '1\n4321\n')) run.gave('1\n', 3);
});

test('results that cannot go to disk fail the run, and do not vanish', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'n.txt': asLines(numbers) });
  const [args, env] = [
    ['n.txt', '--lines', '--module', 'caps.mjs'],
    { TMPDIR: stage.path('gone') },
  ];
  for (const more of ['', 's -> picky{retry=1} -> p']) {
    const { code, stdout, stderr } = await stage.run(`l -> swell -> s\n${more}`, args, { env });
    if (code === 0) assert.equal(stdout.split('\n').length, numbers.length + 1);
    else assert.match(stderr, /temporary file/);
  }
});

test('a death among fused steps is put down to the one that was at work', async (t) => {
  const machine = '(l, label="") -> tag -> a\na -> fatal -> f\n(f, label="") -> tag -> b';
  for (const run of await bothWays(
    t,
    machine,
    ['--lines', '--keep-going'],
    asLines(numbers.slice(4000, 4500)),
  )) {
    assert.deepEqual(
      run.events('dropped').map(({ step, item }) => [step, item]),
      [['f', 321]],
    );
  }
});

test("an outer row's large value is not sent again with each row of a map inside it", async (t) => {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'n.txt': asLines(numbers.slice(0, 100)) });
  const machine = 'l -> document -> d\nl -> ids -> i\n(i, doc=d) -> among -> a';
  const args = ['n.txt', '--lines', '--module', 'caps.mjs', '--trace-frames', 'frames'];
  (await stage.run(machine, args)).gave('20000\n'.repeat(20_000));
  // How many requests there are depends on the load, but what each carries does not.
  const frames = stage
    .read('frames')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const requests = frames.filter(({ type, cap }) => type === 'REQ' && cap.includes('among'));
  const sent = new Map(requests.map(({ id }) => [id, 0]));
  for (const { id, direction, bytes = 0 } of frames)
    if (direction === 'out' && sent.has(id)) sent.set(id, sent.get(id)! + bytes);
  assert.ok(requests.some(({ meta }) => meta.calls >= 100));
  assert.equal(Math.floor(Math.max(...sent.values()) / 20_000), 1);
});
