import assert from 'node:assert/strict';
import { createReadStream, existsSync, readdirSync, readFileSync } from 'node:fs';
import { PassThrough, Readable, Writable } from 'node:stream';
import { test } from 'node:test';

// The build, since a run starts the cartridges that lie beside it.
import { positionOf, startRun } from '../../dist/index.js';
import { Hosts, SECRET } from '../deploy/hosts.js';
import { PUPPET } from '../support/stage.js';

const cartridges = [PUPPET[1]];
const LOUD = '[line -> upper -> loud]';
const texts = (values) => values.map(({ data }) => String(data));

/** Makes a stage the current folder and the home of this process. */
function enter(t, files = {}) {
  const before = process.cwd();
  t.after(() => process.chdir(before));
  const stage = new Hosts(t);
  stage.write(files);
  process.chdir(stage.dir);
  Object.assign(process.env, { CAPDAG_HOME: stage.env.CAPDAG_HOME });
  return stage;
}

async function eventsOf(run) {
  const all = [];
  for await (const event of run.events) all.push(event);
  return all;
}

async function until(run, type: string) {
  for await (const event of run.events) if (event.type === type) return event;
  assert.fail(`no event ${type}`);
}

/** What a run could leave behind in its process. */
function leftovers() {
  const list = `/proc/self/task/${process.pid}/children`;
  return {
    children: existsSync(list) ? readFileSync(list, 'utf8') : '',
    timers: process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length,
    listeners: process.eventNames().map((name) => [name, process.listenerCount(name)]),
  };
}

test('with no folder and no stream, results are values', async (t) => {
  const stage = enter(t, { 'in/a.txt': 'one two', 'in/b.txt': 'three' });
  const text = '# two outputs\ndoc -> words -> w\nw -> count -> n\ndoc -> gzip -> packed';
  const run = startRun({ machine: { text }, files: ['in'] });
  const { outcome, exit, values, paths } = await run.done;
  assert.deepEqual([outcome, exit, paths, readdirSync(stage.dir)], ['completed', 0, {}, ['in']]);
  assert.deepEqual(
    values.n.map(({ data, source }) => `${source} ${data}`),
    ['in/a.txt 2', 'in/b.txt 1'],
  );
  assert.deepEqual((await run.plan).maps, [{ parent: null, over: ['doc'] }]);

  const inputs = { packed: new Uint8Array(values.packed[1].data) };
  const again = startRun({ machine: '[packed -> gunzip -> plain]', inputs });
  assert.deepEqual(texts((await again.done).values.plain), ['three']);
  assert.ok(run.id < again.id);
});

test('an array is a sequence however short, and arguments go by name', async (t) => {
  enter(t);
  for (const line of [[], ['a'], ['a', 'b', 'c']]) {
    const machine = '[line -> upper -> loud][loud -> take -> first]';
    const run = startRun({ machine, inputs: new Map([['line', line]]), args: { 'first.n': 2 } });
    assert.deepEqual(texts((await run.done).values.first), ['A', 'B'].slice(0, line.length));
    assert.equal((await run.plan).maps.length, 1);
  }
});

test('results go to a folder, are not replaced unasked, and are resumed', async (t) => {
  const stage = enter(t, { 'in/a.txt': 'a', 'in/b.txt': 'b' });
  const spec = { machine: LOUD, files: ['in'], output: 'out' };
  const { paths, values } = await startRun({ ...spec, resume: true }).done;
  assert.deepEqual(paths.loud.sort(), ['out/a.loud.txt', 'out/b.loud.txt'].map(stage.path, stage));
  assert.deepEqual([values, stage.files()], [{}, { 'a.loud.txt': 'A', 'b.loud.txt': 'B' }]);
  assert.equal((await startRun(spec).done).outcome, 'failed');
  const resumed = await eventsOf(startRun({ ...spec, resume: true }));
  assert.equal(resumed.findLast(({ type }) => type === 'step').runs.reused, 2);
});

test('streams go in and out, and only when they are given', async (t) => {
  enter(t);
  const stdout = new PassThrough();
  const stdin = Readable.from(['a\nb', '', Buffer.from('é\n')]);
  const { outcome } = await startRun({ machine: LOUD, stdin, stdout, lines: true }).done;
  assert.deepEqual([outcome, String(stdout.read())], ['completed', 'A\nBÉ\n']);
  assert.deepEqual([stdout.writableEnded, stdout.listenerCount('error')], [false, 0]);

  const failing = new Writable({ write: (_, __, done) => done(new Error('no room')) });
  const closing = new Writable({ write: () => void closing.destroy() });
  for (const [spec, message] of [
    [{}, /`line` has no value/],
    [{ files: ['-'] }, /stdin, and the run has none/],
    [{ stdin: createReadStream('absent') }, /cannot read stdin: ENOENT/],
    [{ stdin: Readable.from([{ row: 1 }]) }, /cannot read stdin/],
    [{ inputs: { line: 'a' }, stdout: failing }, /no room/],
    [{ inputs: { line: 'a' }, stdout: closing }, /it was closed/],
  ] as const) {
    assert.match((await startRun({ machine: LOUD, ...spec }).done).failure.message, message);
  }
});

test('runs side by side stop, abort and fail apart, and leave nothing', async (t) => {
  const stage = enter(t);
  const before = leftovers();
  const stdin = new PassThrough();
  const machine = '[line -> hold -> held]';
  const stopped = startRun({ machine, cartridges, stdin, lines: true });
  const aborted = startRun({ machine, cartridges, inputs: { line: 'y' }, output: 'out' });
  const failed = startRun({ machine: '[a -> refuse -> b]', cartridges, inputs: { a: 'bad' } });
  const early = startRun({ machine, cartridges, inputs: { line: 'z' } });
  early.abort();
  stdin.write('x\n');
  await Promise.all([until(stopped, 'stderr'), until(aborted, 'stderr')]);
  aborted.abort();
  await aborted.done;
  stopped.stop();
  await until(stopped, 'stopped_input');
  stage.release('x');

  const runs = [stopped, aborted, failed, early];
  const results = await Promise.all(runs.map(({ done }) => done));
  for (const run of runs) run.abort();
  assert.deepEqual(leftovers(), before);
  assert.deepEqual(
    results.map(({ outcome, exit }) => `${outcome} ${exit}`),
    ['stopped 130', 'aborted 130', 'failed 1', 'aborted 130'],
  );
  assert.deepEqual(texts(results[0].values.held), ['x']);
  assert.deepEqual([stdin.destroyed, stage.files(), await early.plan], [true, {}, undefined]);
});

test('a file with no partner makes the verdict `tolerated`', async (t) => {
  enter(t, { 'l/a.txt': '1', 'l/b.txt': '2', 'r/a.txt': '3' });
  const inputs = { l: { path: 'l' }, r: { path: 'r' } };
  const run = startRun({
    machine: '[(l, other=r) -> pair -> p]',
    cartridges,
    inputs,
    keepGoing: true,
  });
  const { outcome, exit, values } = await run.done;
  assert.deepEqual([outcome, exit, texts(values.p)], ['tolerated', 3, ['1|3']]);
  assert.equal((await until(run, 'dropped')).source, 'l/b.txt');
});

test('events wait for a late reader, and are bounded only if there is none', async (t) => {
  enter(t, {
    'caps.mjs': 'export const noisy = (text, _, call) => (call.log("warn", text), text);',
  });
  const start = (length: number) => {
    const inputs = { a: Array.from({ length }, (_, at) => String(at)) };
    return startRun({ machine: '[a -> noisy -> b]', modules: ['caps.mjs'], inputs });
  };
  const logs = (events) => events.filter(({ type }) => type === 'log').length;
  const [late, unread, read] = [start(3000), start(12_000), start(12_000)];
  assert.equal(logs(await eventsOf(read)), 12_000);
  await Promise.all([late.done, unread.done]);
  assert.equal(logs(await eventsOf(late)), 3000);
  const [lost, ...kept] = await eventsOf(unread);
  assert.deepEqual([lost.type, lost.events >= 2000, kept.length], ['lost', true, 10_000]);
  assert.equal(kept.at(-1).state, 'done');
});

test('a step runs on the group of a deploy file', async (t) => {
  const hosts = enter(t, { 'caps.mjs': 'export const place = () => process.env.HOST;' });
  await hosts.deploy({ B: { nodes: ['far'] } }, `secret = "${SECRET}"`);
  await hosts.serve('B', '--module', 'caps.mjs');
  const before = leftovers();
  const run = startRun({ machine: '[a -> place -> far]', inputs: { a: '' }, deploy: 'd.toml' });
  assert.deepEqual(texts((await run.done).values.far), ['B']);
  assert.deepEqual(leftovers(), before);
});

test("a machine's errors come with the verdict, each with its place", async (t) => {
  enter(t);
  const run = startRun({ machine: { text: 'a -> uper -> b\nb => lower -> c' } });
  const { failure, exit } = await run.done;
  const places = [failure, ...failure.others].map(({ kind, at }) => [kind, positionOf(at).line]);
  assert.deepEqual(places.flat(), ['ParseError', 2, 'UndefinedAlias', 1]);
  assert.deepEqual([exit, await run.plan, await eventsOf(run)], [1, undefined, []]);
});

test('a mistake in the spec is thrown at once, and names the key', () => {
  const machine = LOUD;
  for (const [spec, said] of [
    [LOUD, /takes an object/],
    [{}, /`machine` must be a path or { text }, not undefined/],
    [{ machine, keep_going: true }, /no key `keep_going`.*did you mean `keepGoing`/],
    [{ machine, files: 'a.txt' }, /`files` must be an array of paths/],
    [{ machine, inputs: ['a.txt'] }, /paths alone go in `files`/],
    [{ machine, inputs: { line: 5 } }, /`inputs.line` must be text.*not 5/],
    [{ machine, inputs: { line: ['a', { file: 'b' }] } }, /`inputs.line` must be/],
    [{ machine, inputs: { line: new PassThrough() } }, /a stream goes in `stdin`/],
    [{ machine, args: { n: NaN } }, /`args.n` must be.*not NaN/],
    [{ machine, jobs: '4' }, /`jobs` must be a whole number/],
    [{ machine, output: '' }, /`output` must be a path, not empty/],
    [{ machine, force: 'no' }, /true or false/],
    [{ machine, stdout: true }, /a Writable/],
  ] as const) {
    assert.throws(
      () => startRun(spec as never),
      ({ kind, message, hint }) => kind === 'Usage' && said.test(`${message} ${hint}`),
      String(said),
    );
  }
});
