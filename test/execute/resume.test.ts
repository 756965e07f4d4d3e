import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const CAPS = `
import { appendFileSync } from 'node:fs';
import { mark } from './mark.mjs';
const noted = (name, text) => (appendFileSync('ran', name + ' ' + text + '\\n'), text);
export const loud = (text) => {
  if (noted('loud', text) === 'bad') throw new Error('not that one');
  return text === 'stuck' && process.env.STUCK ? new Promise(() => {}) : text.toUpperCase() + mark;
};
export const tag = { args: { label: 'x' }, run: (text, { label }) => label + noted('tag', text) };
export const fresh = { resume: false, run: (text) => noted('fresh', text) };
export const maybe = { out: { optional: true }, run: (text) => void noted('maybe', text) };
export function* forever(text) { for (let n = 0; ; n++) yield text + n; }
export const source = { in: 'void', run: () => noted('source', 's') };
export const sink = { out: 'void', run: (text) => void noted('sink', text) };
`;
const RESUME = ['--module', 'caps.mjs', '--resume'];
const TWO_STEPS = 'doc -> loud -> l\nl -> tag -> t';

function staged(t) {
  const stage = new Stage(t);
  stage.write({ 'caps.mjs': CAPS, 'mark.mjs': "export const mark = '!';", ran: '' });
  stage.write({ 'a.txt': 'a', 'b.txt': 'b' });
  /** What has run since it was last asked. */
  const ran = () => {
    const lines = stage.read('ran').split('\n').filter(Boolean).sort();
    stage.write({ ran: '' });
    return lines;
  };
  return { stage, ran };
}

test('only the work whose bytes, arguments or code changed is done again', async (t) => {
  const { stage, ran } = staged(t);
  const run = (...more) => stage.run(TWO_STEPS, ['a.txt', 'b.txt', ...RESUME, ...more]);
  const check = async (...more) =>
    (await stage.command(['check', 'm.machine', 'a.txt', 'b.txt', ...RESUME, ...more])).stdout;
  (await run()).gave('xA!\nxB!\n');
  assert.equal(ran().length, 4);

  for (const name of ['a.txt', 'caps.mjs']) fs.utimesSync(stage.path(name), 1, 1);
  assert.match(await check(), /l: reuses 2 results\n\s+t: reuses 2 results/);
  const again = await run();
  again.gave('xA!\nxB!\n');
  assert.deepEqual(ran(), []);
  assert.match(again.stderr, /l: .*2 reused/);

  stage.write({ 'b.txt': 'c' });
  assert.match(await check(), /l: runs again, because the input is new.*1 item: b\.txt/);
  (await run()).gave('xA!\nxC!\n');
  assert.deepEqual(ran(), ['loud c', 'tag C!']);

  assert.match(await check('--arg', 'label=y'), /t: runs again, because its arguments/);
  (await run('--arg', 'label=y')).gave('yA!\nyC!\n');
  assert.deepEqual(ran(), ['tag A!', 'tag C!']);

  stage.write({ 'mark.mjs': "export const mark = '?';" });
  assert.match(await check(), /l: runs again, because its code/);
  assert.deepEqual(ran(), [], 'a check runs nothing');
  (await run()).gave('xA?\nxC?\n');
});

test('a failure, a source, a sink and a cap that opts out always run; an absence is kept', async (t) => {
  const { stage, ran } = staged(t);
  stage.write({ 'b.txt': 'bad' });
  const machine =
    'doc -> loud -> l\nl -> fresh -> f\nf -> sink -> ()\n() -> source -> s\ns -> maybe -> m';
  const run = () => stage.run(machine, ['a.txt', 'b.txt', '--keep-going', ...RESUME]);
  (await run()).failed(3, 'b.txt');
  ran();
  const second = await run();
  second.failed(3, 'b.txt');
  assert.deepEqual(ran(), ['fresh A!', 'loud bad', 'sink A!', 'source s']);
  assert.equal(second.events('not_produced')[0].output, 'm');
});

test('--redo replaces stored results: all of a step, or under rerun those of the failed rows', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'rows.txt': 'a\nb\nc\n',
    'capdag.toml': `[commands.get]
      run = ["sh", "-c", 'read l; echo $l >> asked; printenv PAGE_$l || echo $l']
      [commands.use]
      run = ["grep", "-v", "closed"]`,
  });
  const run = (more = [], env = {}) =>
    stage.run(
      'doc -> lines -> l  l -> get -> g  g -> use -> u',
      ['rows.txt', '--resume', '--keep-going', ...more],
      { env },
    );
  (await run([], { PAGE_b: 'closed' })).gave('a\nc\n', 3);
  (await run()).failed(3, 'capdag rerun --failed --redo g');
  stage.write({ asked: '' });
  (await stage.command(['rerun', '--failed', '--redo', 'g'])).gave('a\nb\nc\n');
  (await run()).gave('a\nb\nc\n');
  assert.equal(stage.read('asked'), 'b\n');
  (await run(['--redo', 'get'], { PAGE_a: 'new' })).gave('new\nb\nc\n');

  stage.write({ 'in/x.txt': 'x\n', 'in/y.txt': 'y\n' });
  const args = ['in', '--resume', '--keep-going'];
  const summed = (more = [], env = {}) =>
    stage.run(
      'd -> get -> g  g -> use -> u  u -> collect -> all  all -> count -> n',
      [...args, ...more],
      { env },
    );
  await summed([], { PAGE_x: 'closed' });
  (await summed()).failed(3, 'add `--redo g`');
  (await summed(['--redo', 'g'])).gave('2');

  args.push('-o', 'out', '--skip-existing');
  await stage.run('d -> get -> g', args);
  await stage.run('d -> get -> g', [...args, '--redo', 'g'], { env: { PAGE_x: 'new' } });
  assert.deepEqual(stage.files(), { 'x.g.txt': 'new\n', 'y.g.txt': 'y\n' });
});

test('what was shown before a kill is not done again, and a feed stays live', async (t) => {
  const { stage, ran } = staged(t);
  const machine = 'log -> lines -> each\neach -> loud -> l';
  const first = stage.start(machine, RESUME, { stdin: 'open', env: { STUCK: 'yes' } });
  first.send('a\nb\nstuck\n');
  assert.deepEqual([await first.line(), await first.line()], ['A!', 'B!']);
  first.signal('SIGKILL');
  await first.ended();
  await stage.eventually(() => stage.survivors().length === 0);
  ran();
  (await stage.run(machine, RESUME, { stdin: { piped: 'a\nb\nstuck\n' } })).gave(
    'A!\nB!\nSTUCK!\n',
  );
  assert.deepEqual(ran(), ['loud stuck']);
});

test('an existing result is kept if it is the same, and never replaced if not', async (t) => {
  const { stage } = staged(t);
  const run = () => stage.run(TWO_STEPS, ['a.txt', 'b.txt', '-o', 'out', ...RESUME]);
  await run();
  const { ino } = fs.statSync(stage.path('out/a.t.txt'));
  assert.equal((await run()).code, 0);
  assert.equal(fs.statSync(stage.path('out/a.t.txt')).ino, ino);
  stage.write({ 'out/b.t.txt': 'yB!' });
  (await run()).failed(1, 'b.t.txt', '--force');
  assert.deepEqual(stage.files(), { 'a.t.txt': 'xA!', 'b.t.txt': 'yB!' });
});

test("a file's name counts only for a command that is shown it", async (t) => {
  const { stage } = staged(t);
  stage.write({
    'b.txt': 'a',
    'capdag.toml': `[commands.name]
      run = ["basename", "{input}"]
      [commands.copy]
      run = ["sh", "-c", "printf a >>copied; cat"]
      [commands.echo]
      run = ["sh", "-c", 'printf %s "$0" | tee -a echoed', "{value}"]
      in = "text"`,
  });
  for (const name of ['a.txt', 'b.txt']) {
    (await stage.run('doc -> name -> n', [name, '--resume'])).gave(`${name}\n`);
    (await stage.run('doc -> copy -> c\nc -> echo -> e', [name, '--resume'])).gave('a');
  }
  assert.deepEqual([stage.read('copied'), stage.read('echoed')], ['a', 'aa']);
});

test("a file's name counts for a cartridge whose source cannot be read", async (t) => {
  const stage = new Stage(t);
  const caps = '{ name: { run: (_text, _args, { meta }) => meta.filename } }';
  stage.write({
    'a.txt': 'same',
    'b.txt': 'same',
    'inner.mjs': `import { serve } from 'capdag/sdk'; serve({ name: 'x', version: '1', caps: ${caps} });`,
    program: `#!/bin/sh\nexec '${process.execPath}' inner.mjs "$@"`,
  });
  fs.chmodSync(stage.path('program'), 0o755);
  for (const name of ['a.txt', 'b.txt']) {
    (await stage.run('doc -> name -> n', [name, '--resume', '--dev-bin', 'program'])).gave(name);
  }
});

test('an input that changes while its step runs leaves no result under the old bytes', async (t) => {
  const { stage } = staged(t);
  stage.write({ 'capdag.toml': '[commands.edit]\nrun = ["sh", "-c", "cat; eval $EDIT"]' });
  const run = (EDIT) => stage.run('doc -> edit -> e', ['a.txt', '--resume'], { env: { EDIT } });
  // The same size and the same time.
  for (const name of ['a.txt', 'b.txt']) fs.utimesSync(stage.path(name), 1000, 1000);
  (await run('cp -p b.txt a.txt; printf 1')).gave('a1');
  stage.write({ 'a.txt': 'a' });
  (await run('printf 2')).gave('a2');
});

test('two runs share the store, and `cache clear --results` empties it', async (t) => {
  const { stage, ran } = staged(t);
  const piped = Array.from({ length: 200 }, (_, n) => `w${n}\n`).join('');
  const run = () => stage.run('each -> loud -> l', ['--lines', ...RESUME], { stdin: { piped } });
  for (const each of await Promise.all([run(), run()]))
    each.gave(piped.toUpperCase().replaceAll('\n', '!\n'));
  ran();
  assert.equal((await stage.command(['cache', 'clear'])).code, 0);
  await run();
  assert.equal(ran().length, 0);
  assert.equal((await stage.command(['cache', 'clear', '--results'])).code, 0);
  await run();
  assert.equal(ran().length, 200);
});

test('a renamed file is known by its new name behind a step that only passes it on', async (t) => {
  const { stage } = staged(t);
  stage.write({
    'in/old.txt': 'a',
    'capdag.toml': '[commands.name]\nrun = ["basename", "{input}"]',
  });
  const run = () =>
    stage.run('(doc, pattern="a") -> grep -> one\none -> name -> n', ['in', '--resume']);
  (await run()).gave('old.txt\n');
  fs.renameSync(stage.path('in/old.txt'), stage.path('in/new.txt'));
  (await run()).gave('new.txt\n');
});

test('`take` still ends a step that would never end, and the map between them is kept', async (t) => {
  const { stage, ran } = staged(t);
  const machine = 'doc -> forever -> f\nf -> loud -> l\n(l, n=2) -> take -> two';
  (await stage.run(machine, ['a.txt', ...RESUME])).gave('A0!\nA1!\n');
  assert.ok(ran().includes('loud a0'));
  (await stage.run(machine, ['a.txt', ...RESUME])).gave('A0!\nA1!\n');
  assert.ok(!ran().includes('loud a0'));
});

test('`take` also ends such a step inside a map', async (t) => {
  const { stage } = staged(t);
  const machine = 'doc -> forever -> f\nf -> collect -> all\n(all, n=2) -> take -> two';
  (await stage.run(machine, ['a.txt', 'b.txt', ...RESUME])).gave('a0\na1\n');
});

test('lines of a file, and a file on stdin, are no feed, so what streams them is kept', async (t) => {
  const { stage } = staged(t);
  stage.write({ 'n.machine': 'each -> count -> n', 'u.machine': 'doc -> upper -> u' });
  for (const line of ['n.machine --lines a.txt', 'u.machine < a.txt']) {
    const run = `capdag run --resume ${line}`;
    const { stderr, code } = await stage.shell(`${run} && ${run}`).ended();
    assert.equal(code, 0);
    assert.match(stderr, /1 reused/);
  }
});

test('on a large input, quick steps are stored only where a stored step follows', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'big.txt': 'a line\né\n\n'.repeat(30_000) });
  const machine = 'doc -> lines -> l  l -> count{resume=true} -> n  n -> upper -> u';
  const run = () => stage.run(machine, ['big.txt', '--resume']);
  await run();
  const again = await run();
  again.gave('90000');
  assert.deepEqual(again.stderr.match(/\w(?=: .*reused)/g), ['l', 'n']);
});

test('what a module made is not kept under an edit that came after it was loaded', async (t) => {
  const { stage } = staged(t);
  // The edit brings an older time along, and does not name the file, which would give it away.
  stage.write({ 'older.mjs': "export const mark = '?';" });
  const edit = JSON.stringify(['sh', '-c', 'cp -p older.mjs mar?.mjs; cat']);
  stage.write({ 'capdag.toml': `[commands.edit]\nrun = ${edit}` });
  const run = () => stage.run('doc -> edit -> e\ne -> loud -> l', ['a.txt', ...RESUME]);
  (await run()).gave('A!');
  (await run()).gave('A?');
});

test('a result is not reused once a file that its command names has changed in the run', async (t) => {
  const { stage } = staged(t);
  stage.write({ rules: 'old', 'capdag.toml': '[commands.judge]\nrun = ["cat", "rules"]' });
  const run = stage.start('each -> judge -> j', ['--lines', '--resume'], { stdin: 'open' });
  run.send('a\n');
  assert.equal(await run.line(), 'old');
  stage.write({ rules: 'newer' });
  run.closeStdin('a\n');
  assert.equal(await run.line(), 'newer');
  await run.ended();
});

test('a result that a peer had a part in is not kept', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'ask.mjs': "export const ask = { run: (text, _, { peer }) => peer('mark', text) };",
  });
  for (const mark of '!?') {
    stage.write({ 'mark.mjs': `export const mark = (text) => text + '${mark}';` });
    const flags = ['--input', 'doc=a', '--module', 'ask.mjs', '--module', 'mark.mjs', '--resume'];
    (await stage.run('doc -> ask -> a', flags)).gave(`a${mark}`);
  }
});

test("a command is run again if its files' extension changes, though the bytes do not", async (t) => {
  const stage = new Stage(t);
  const command = (name, script, placeholder) =>
    `[commands.${name}]\nrun = ["sh", "-c", '${script}', "${placeholder}"]\n`;
  stage.write({
    bytes: '1',
    'asks.mjs': `export const asks = { "wiring": !0, in: 'bytes', run: (_, __, call) => call.wiring.extension + '\\n' };`,
    'capdag.toml':
      command('reads', 'echo ${0##*.}', '{input}') +
      command('writes', 'echo ${0##*.} > "$0"', '{output}') +
      'out = "same"\n',
  });
  for (const name of ['reads', 'writes', 'asks']) {
    for (const type of ['csv', 'json']) {
      const run = stage.shell(
        `capdag run '[a -> ${name} -> b]' --resume --module asks.mjs --from ${type} < bytes`,
      );
      (await run.ended()).gave(`${type}\n`);
    }
  }
});

test('a command is run again if the file of an argument has another name', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'p.txt': 'same',
    'q.txt': 'same',
    'capdag.toml': '[commands.label]\nrun = ["basename", "{x}"]\nargs = { x = { type = "bytes" } }',
  });
  for (const name of ['p.txt', 'q.txt']) {
    const flags = ['--input', 'a=1', '--input', `b=@${name}`, '--resume'];
    (await stage.run('(a, x=b) -> label -> l', flags)).gave(`${name}\n`);
  }
});
