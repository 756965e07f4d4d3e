import assert from 'node:assert/strict';
import { existsSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';

import { analyse, getFlowGraph, listCaps } from '../../src/ui/api/analysis.js';
import { setTrust } from '../../src/ui/api/session.js';
import { getEnvironment, getPython } from '../../src/ui/api/settings.js';
import { Shop } from '../registry/shop.js';
import { Stage } from '../support/stage.js';
import { Served } from './served.js';

test('a machine with errors is drawn from its parse, with each error on its step', async (t) => {
  const stage = new Stage(t);
  const served = await Served.start(stage);
  const text = 'a -> words -> w\nw -> nope -> x\n(w, loud=1) -> upper -> y\nbroken ->\n';
  const { problems, plan, sketch } = await served.call(analyse, { path: 'a.machine', text });
  assert.equal(plan, undefined);
  assert.deepEqual(
    problems.map(({ step }) => step),
    [undefined, 'x', 'y'],
  );
  assert.deepEqual(
    sketch!.steps.map(({ name, map }) => [name, map]),
    [
      ['w', null],
      ['x', 0],
      ['y', 0],
    ],
  );
  assert.deepEqual(
    sketch!.edges.map(({ node, to }) => [node, to]),
    [
      ['a', 0],
      ['w', 1],
      ['w', 2],
    ],
  );
});

test('it says what check says, of text that is not saved', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'capdag.toml':
      '[commands.shout]\nrun = ["tr", "a-z", "A-Z"]\n[commands.gone]\nrun = ["no-such-program"]\n',
    'lib/tidy.machine': 'text -> lower -> tidy\n',
  });
  const served = await Served.start(stage);
  for (const text of [
    'clean machine "lib/tidy.machine"\r\ndoc -> words -> w\r\nw -> clean -> t\r\nt -> shout -> s\r\n',
    'a -> gone -> b',
    'a -> upper -> b\nb -> uper -> c\n(c, n=1 -> take -> d',
    'a -> upper -> b\nb -> upper -> a',
    '# nothing yet',
  ]) {
    stage.write({ 'm.machine': 'old -> words -> text' });
    const { plan, problems } = await served.call(analyse, { path: 'm.machine', text });
    stage.write({ 'm.machine': text });
    const { stdout } = await stage.command(['check', 'm.machine', '--json']);
    const records = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual(plan, records.find(({ type }) => type === 'machine')?.plan);
    assert.deepEqual(
      problems.map(({ message, at }) => [message, at?.file, at?.line, at?.column]),
      records
        .filter(({ type }) => type === 'error')
        .map(({ problem, file, line, column }) => [problem, file, line, column]),
    );
  }
});

test('modules load only once trusted, once for each change, and leave no process', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'capdag.toml': 'modules = ["caps.mjs"]',
    'caps.mjs': `import { appendFileSync } from 'node:fs'; appendFileSync('loads', 'x'); export * from './more.mjs';`,
    'more.mjs': 'export const one = (text) => text;',
    loads: '',
  });
  const served = await Served.start(stage);
  const unseenOrWrong = async (text: string) => {
    for (;;) {
      const { unseen, problems, isLoading } = await served.call(analyse, {
        path: 'm.machine',
        text,
      });
      if (!isLoading) return [...unseen, ...problems.map(({ kind }) => kind)];
    }
  };
  assert.deepEqual(await unseenOrWrong('a -> one -> b'), ['one']);
  await served.call(listCaps, { path: 'm.machine' });
  assert.equal(stage.read('loads'), '');

  await served.trusted();
  assert.deepEqual(await unseenOrWrong('a -> one -> b'), []);
  assert.deepEqual(await unseenOrWrong('a -> two -> b'), ['UndefinedAlias']);
  assert.equal(stage.read('loads'), 'x');
  stage.write({ 'more.mjs': 'export const two = (text) => text;' });
  assert.deepEqual(await unseenOrWrong('a -> two -> b'), []);
  assert.equal(stage.read('loads'), 'xx');
  assert.equal(stage.survivors().length, 1);

  stage.write({ 'caps.mjs': 'export const = 1;' });
  const { problems, sketch } = await served.call(analyse, {
    path: 'm.machine',
    text: 'a -> upper -> b',
  });
  assert.equal(problems[0].at?.file, 'caps.mjs');
  assert.match(sketch!.steps[0].cap!, /upper/);
  stage.write({ 'capdag.toml': 'not toml' });
  assert.ok((await served.call(listCaps, { path: 'm.machine' })).length > 0);
});

test('a module that never loads holds up no answer, and ends when trust is taken back', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'capdag.toml': 'modules = ["slow.py"]',
    'slow.py': 'import time\ntime.sleep(600)',
  });
  const served = await (await Served.start(stage)).trusted();
  const { isLoading, unseen } = await served.call(analyse, {
    path: 'm.machine',
    text: 'a -> f -> b',
  });
  assert.deepEqual([isLoading, unseen], [true, ['f']]);
  await served.call(setTrust, { isTrusted: false });
  assert.ok(await stage.eventually(() => stage.survivors().length === 1));
});

test('an unsaved capdag.toml has its problems, at offsets into the text that was sent', async (t) => {
  const served = await Served.start(new Stage(t));
  const placesIn = async (text: string) => {
    const { problems } = await served.call(analyse, { path: 'sub/capdag.toml', text });
    return problems.map(({ at }) => [at!.file, text.slice(at!.offset, at!.end_offset)]);
  };
  const start = '\ufeff# one\r\n[commands.a]\r\nrun = ["cat"]\r\n';
  assert.deepEqual(await placesIn(start), []);
  assert.deepEqual(await placesIn(`${start}tmeout = 1\r\n`), [['sub/capdag.toml', 'tmeout']]);
  assert.deepEqual(await placesIn(`${start}in = ?\r\n`), [['sub/capdag.toml', '?']]);
  const schedule = '[schedules.s]\nmachine = "[a -> upper -> b]"\ncron = "often"';
  assert.deepEqual(await placesIn(schedule), [['sub/capdag.toml', 'cron']]);
});

test('the caps that are offered for a port are those that the planner takes there', async (t) => {
  const stage = new Stage(t);
  const types = ['text', 'json', 'png', 'bytes'];
  const source = (type: string) =>
    `[commands.${type}-source]\nrun = ["true"]\nin = "void"\nout = "${type}"\nlines = ${type === 'text'}\n`;
  stage.write({ 'capdag.toml': types.map(source).join('') });
  const served = await Served.start(stage);
  const path = 'm.machine';
  const all = await served.call(listCaps, { path });
  const take = all.find(({ name }) => name === 'take')!;
  assert.ok(take.description && take.arguments.some(({ name, main }) => name === 'n' && !main));
  for (const takes of types) {
    const offered = await served.call(listCaps, { path, takes });
    const wirings = all
      .filter((cap) => cap.arguments.some(({ main }) => main))
      .map(({ name }) => name);
    const planned: string[] = [];
    for (const name of wirings) {
      const text = `() -> ${takes}-source -> node\nnode -> ${name} -> ()`;
      if ((await served.call(analyse, { path, text })).plan) planned.push(name);
    }
    assert.deepEqual(offered.map(({ name }) => name).sort(), planned.sort(), takes);
  }
  const makers = (await served.call(listCaps, { path, gives: 'json' })).map(({ name }) => name);
  assert.ok(makers.includes('json-source') && !makers.includes('png-source'));
  assert.equal((await served.ask(listCaps, { path, takes: 'media:a="' })).status, 400);
  assert.equal((await served.ask(listCaps, { path: '../m.machine' })).status, 400);
});

test("a flow's graph comes from a process of its own", async (t) => {
  const stage = new Stage(t);
  stage.write({
    'flow.mjs': `import { pipeline, sink, source } from 'capdag/flow';
if (process.argv.length > 2) throw new Error('these are the arguments of the server');
export default pipeline(source([1]), sink((n) => console.log(n)));`,
    'bad.mjs': 'export default 1;',
  });
  const served = await (await Served.start(stage)).trusted();
  const graph = await served.call(getFlowGraph, { path: 'flow.mjs' });
  assert.deepEqual(
    graph.map(({ kind, edges }) => [kind, edges.length]),
    [
      ['input', 0],
      ['output', 1],
    ],
  );
  for (const path of ['bad.mjs', 'none.mjs'])
    assert.equal((await served.ask(getFlowGraph, { path })).status, 400);
});

/** The problems of a machine, once the registry has answered. */
async function settled(served: Served, text: string) {
  for (;;) {
    const { isLoading, problems } = await served.call(analyse, { path: 'm.machine', text });
    if (!isLoading) return problems.map(({ message, hint }) => `${message}; ${hint}`).join();
  }
}

test('a registry is asked only once trusted, and not again for the same problems', async (t) => {
  const shop = await Shop.open(t);
  const served = await Served.start(shop.stage);
  assert.match(await settled(served, 'a -> shout -> b'), /once you trust/);
  assert.deepEqual(shop.asked(), []);
  await served.trusted();
  assert.equal(await settled(served, 'a -> shout -> b'), '');
  assert.match(await settled(served, 'a -> shot -> b'), /there is no cap `shot`/);
  assert.notDeepEqual(shop.asked(), []);
  await settled(served, 'a -> shout -> b');
  await settled(served, 'a -> shot -> b');
  assert.deepEqual(shop.asked(), []);
  assert.ok(
    (await served.call(listCaps, { path: 'm.machine' })).some(({ name }) => name === 'shout'),
  );
  assert.ok(!existsSync(shop.mark));
});

test("a registry's failure is forgotten when its address is corrected", async (t) => {
  const shop = await Shop.open(t);
  shop.configure('', `${shop.base}/typo`);
  const served = await (await Served.start(shop.stage)).trusted();
  assert.notEqual(await settled(served, 'a -> shout -> b'), '');
  shop.configure();
  assert.equal(await settled(served, 'a -> shout -> b'), '');
});

test('no error quotes a file that is hidden, or outside the project', async (t) => {
  const stage = new Stage(t);
  stage.write({ '.env': 'user private\n', '../out.txt': 'private = 1', 'in.txt': 'user public' });
  const served = await Served.start(stage);
  const machine = (file: string) => ({ path: 'm.machine', text: `m machine "${file}" a->m->b` });
  assert.match((await served.ask(analyse, machine('in.txt'))).text, /public/);
  const answers = [
    await served.ask(analyse, machine('.env')),
    await served.ask(analyse, { path: 'capdag.toml', text: 'include = ["../out.txt"]' }),
  ];
  symlinkSync('../out.txt', stage.path('capdag.toml'));
  answers.push(
    await served.ask(getPython, {}),
    await served.ask(getEnvironment, machine('in.txt')),
  );
  for (const { text } of answers) {
    assert.match(text, /is hidden or outside the project/);
    assert.doesNotMatch(text, /private/);
  }
});

test('a machine that would keep the server busy is left to the command', async (t) => {
  const stage = new Stage(t);
  const wirings = (cap: string) =>
    Array.from({ length: 80 }, (_, n) => `n${n} -> ${cap} -> n${n + 1}\n`).join('');
  stage.write({ 'part.machine': wirings('upper') });
  const served = await Served.start(stage);
  const text = `part machine "part.machine"\n${wirings('part')}`;
  const { problems, plan, sketch } = await served.call(analyse, { path: 'm.machine', text });
  assert.deepEqual([plan, sketch], [undefined, undefined]);
  assert.match(problems[0].message, /at most 5,000 steps/);
});
