import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';

import { TestFeed } from '../simulation/feed.js';
import { fail, numbers, STREAM, toyRig } from '../simulation/toys.js';
import { Stage } from '../support/stage.js';

function capturing(t, options = {}) {
  const root = mkdtempSync(join(tmpdir(), 'capdag-kept-'));
  t.after(() => rmSync(root, { recursive: true }));
  const read = (node, file) => readFileSync(join(root, node, file), 'utf8');
  return { root, read, options: { captureIntermediates: true, transientRoot: root, ...options } };
}

test('each value between chains is published whole, and bodies, hops and outputs are not', async (t) => {
  const published = [];
  const onTransientArtifact = ({ node, path }) => void published.push([node, readdirSync(path)]);
  const { root, read, options } = capturing(t, { inputs: { a: 'é bc' }, onTransientArtifact });
  const machine = `
    a -> upper -> hop  hop -> words -> w
    w -> upper{retry=1} -> body  body -> mark -> each
    each -> join{retry=1} -> line  line -> upper -> out`;
  assert.deepEqual((await toyRig().run(machine, options)).outputs, { out: 'É!+BC!' });
  assert.deepEqual(published, [
    ['w', ['data', 'provenance.json']],
    ['line', ['data', 'provenance.json']],
  ]);
  assert.deepEqual(readdirSync(root), ['line', 'w']);
  const facts = { version: 1, media_urn: 'media:enc=utf8' };
  assert.deepEqual([read('w', 'data'), read('line', 'data')], ['ÉBC', 'É!+BC!']);
  assert.deepEqual(JSON.parse(read('w', 'provenance.json')), {
    ...facts,
    node: 'w',
    is_sequence: true,
    bytes: 4,
    items: [
      [0, 2],
      [2, 2],
    ],
  });
  assert.deepEqual(JSON.parse(read('line', 'provenance.json')), {
    ...facts,
    node: 'line',
    is_sequence: false,
    bytes: 7,
  });
});

test('a spool is adopted and not copied, and later readers go on from its new place', async (t) => {
  const [rig, a] = [toyRig({}, { memoryLimit: 100 }), new TestFeed().push(...numbers(5000))];
  const { root, read, options } = capturing(t, { inputs: { a } });
  const run = rig.start(
    'a -> pass -> b  (input="x") -> wait -> c  (c, all=b) -> among -> d',
    options,
  );
  await rig.clock.until(() => rig.folder.files.length > 0);
  const { ino } = statSync(rig.folder.files[0]);
  a.end();
  assert.deepEqual((await run.end()).outputs, { d: `x in ${numbers(5000)}` });
  assert.equal(statSync(join(root, 'b', 'data')).ino, ino);
  const data = read('b', 'data');
  const { items } = JSON.parse(read('b', 'provenance.json'));
  assert.deepEqual(
    items.map(([at, size]) => data.slice(at, at + size)),
    numbers(5000),
  );
});

const MACHINE = '(input="x") -> upper{retry=1} -> b  b -> hang -> c';

test('a hook that throws fails the run', async (t) => {
  const { options } = capturing(t, { onTransientArtifact: () => fail('environment', 'HOOK') });
  assert.equal((await toyRig().run(MACHINE, options)).failure.code, 'HOOK');
});

test('a hook that never answers does not outlast an abort', async (t) => {
  const { options } = capturing(t, { onTransientArtifact: () => new Promise(() => run.abort()) });
  const run = toyRig().start(MACHINE, options);
  assert.equal((await run.end()).failure.kind, 'Cancelled');
});

test("a folder of the user's own is not replaced: the run fails and leaves nothing", async (t) => {
  const { root, options } = capturing(t);
  mkdirSync(join(root, 'b', 'mine'), { recursive: true });
  assert.match((await toyRig().run(MACHINE, options)).failure.message, /is not an intermediate/);
  assert.deepEqual(readdirSync(root, { recursive: true }), ['b', 'b/mine']);
});

test('a capture does not keep a feed going that `take` has ended', async (t) => {
  const stage = new Stage(t);
  const machine = 'log -> lines -> each\neach -> upper -> loud\n(loud, n=1) -> take -> one';
  const run = stage.start(machine, ['--keep-intermediates', 'kept'], { stdin: 'open' });
  run.send('a\n');
  (await run.ended()).gave('A\n');
  assert.equal(stage.read('kept/each/data'), 'a');
});

test("a capture deletes none of the user's files, in its folder or under its draft's name", async (t) => {
  for (const mine of ['kept/w.tmp', 'kept/w.tmp/notes', 'kept/w/notes']) {
    const stage = new Stage(t);
    stage.write({ 'kept/w/provenance.json': '{}', [mine]: 'mine' });
    const args = ['--input', 'doc=a', '--keep-intermediates', 'kept'];
    (await stage.run('doc -> words -> w\nw -> upper -> u', args)).failed(1, 'not an intermediate');
    assert.equal(stage.read(mine), 'mine');
  }
});

test('a run does not keep a node in the place of its own input', async (t) => {
  const stage = new Stage(t);
  const [machine, keep] = [
    'a -> upper{retry=1} -> b\nb -> lower -> c',
    ['--keep-intermediates', 'kept'],
  ];
  (await stage.run(machine, ['--input', 'a=x', ...keep])).gave('x');
  for (const input of ['kept/b/data', 'kept/b/provenance.json']) {
    const again = await stage.run(machine, [input, '--from', 'text', ...keep]);
    again.failed(2, 'is an input of this run');
  }
});

test('a node whose reader has had enough is still kept whole, if its step goes on for another output', async (t) => {
  const both = ({ clock }) => ({
    both: {
      out: STREAM,
      outputs: { side: STREAM },
      async run(text, _, { emit }) {
        for (const letter of text) {
          await clock.sleep(10);
          await emit(letter);
          await emit(letter, 'side');
        }
      },
    },
  });
  const { read, options } = capturing(t, { inputs: { a: 'abcdefgh' } });
  const run = await toyRig(both).run('a -> both -> (l, side=s)  l -> take -> first', options);
  assert.deepEqual([run.outputs.first, read('l', 'data')], [['a', 'b'], 'abcdefgh']);
});

test("what earlier runs left is swept, but not the run's input, nor the user's own", async (t) => {
  const stage = new Stage(t);
  const keeping = (node, input) =>
    stage.run(`doc -> upper{retry=1} -> ${node}  ${node} -> lower -> l`, [
      input,
      '--keep-intermediates',
      'kept',
    ]);
  stage.write({ 'a.txt': 'a' });
  (await keeping('first', 'a.txt')).gave('a');
  const own = { 'mine/data': 'x', 'mine/provenance.json': '{}', 'notes.tmp/todo': 'x' };
  for (const [name, text] of Object.entries({ ...own, 'cut.tmp/data': 'x' }))
    stage.write({ [`kept/${name}`]: text });
  (await keeping('second', 'kept/first/data')).gave('a');
  assert.deepEqual(readdirSync(stage.path('kept')), ['first', 'mine', 'notes.tmp', 'second']);
  (await keeping('third', 'a.txt')).gave('a');
  assert.deepEqual(readdirSync(stage.path('kept')), ['mine', 'notes.tmp', 'third']);
});
