import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const command = (name, script, keys = '') =>
  `[commands.${name}]\nrun = ["sh", "-c", ${JSON.stringify(script)}]\n${keys}\n`;
const CONFIG = [
  command('lint', 'grep fine && echo lint >> log'),
  command('picky', 'cat; exit 1'),
  command('build', 'echo build >> log; cat'),
  command('release', 'echo release >> log; ls out 2>/dev/null; true', 'in = "void"'),
].join('');

function staged(t, second = 'fine') {
  const stage = new Stage(t);
  stage.write({ 'capdag.toml': CONFIG, log: '', 'in/a.txt': 'fine', 'in/b.txt': second });
  return stage;
}
const logOf = (stage) => stage.read('log').trim().replaceAll('\n', ' ');
const ARGS = ['in', '-o', 'out', '--keep-going'];

describe('after', { concurrency: 3 }, () => {
  test('a step starts once every item has passed, and the results are in place', async (t) => {
    for (const more of [[], ['--resume'], ['--workers', '2']]) {
      const stage = staged(t);
      const machine = `() -> release{after=built, after=n} -> r
        f -> build{after=lint} -> built
        f -> lint -> linted
        linted -> count -> n`;
      (await stage.run(machine, [...ARGS, ...more])).failed(0);
      assert.equal(logOf(stage), 'lint lint build build release');
      assert.equal(stage.files()['m.r.txt'], 'a.built.txt\nb.built.txt\nm.n.txt\n');
    }
  });

  test('a failure of that step or one before it skips the step, and all that needs it', async (t) => {
    const stage = staged(t, 'broken');
    const machine = `f -> lint -> linted
      linted -> count -> n
      f -> build{after=n} -> built
      built -> count -> builds
      built -> upper -> loud
      () -> release{after=built} -> r`;
    const run = await stage.run(machine, ARGS);
    run.failed(3, 'step built is skipped, since not every item got through n');
    assert.equal(logOf(stage), 'lint');
    assert.deepEqual(stage.files(), { 'm.n.txt': '1' });
  });

  test('an empty folder skips the step, but a filter that leaves no item does not', async (t) => {
    const stage = staged(t);
    const machine = `f -> lines -> l  (l, pattern="none") -> grep -> g  g -> lint -> linted
      () -> release{after=linted} -> r`;
    stage.write({ 'empty/.keep': '' });
    const run = await stage.run(machine, ['empty', '-o', 'out']);
    run.failed(0, 'step r is skipped, since there was no file for linted');
    assert.equal(logOf(stage), '');
    for (const expected of ['release', 'release release']) {
      (await stage.run(machine, [...ARGS, '--resume'])).failed(0);
      assert.equal(logOf(stage), expected);
    }
  });

  test('a tolerated failure counts, and so does a file with no partner', async (t) => {
    const stage = staged(t, 'broken');
    const gate = '() -> release{after=l} -> r';
    (await stage.run(`f -> lint{on_error=absent} -> l ${gate}`, ['in', '-o', 'o1'])).failed(3);
    stage.write({ 'with/a.txt': 'x' });
    const paired = ['--input', 'f=@in', '--input', 'w=@with', '-o', 'o2', '--keep-going'];
    (await stage.run(`(f, pattern="x", with=w) -> replace -> l ${gate}`, paired)).failed(3);
    assert.equal(logOf(stage), 'lint');
  });

  test('a later failure does not count, but one that kept an item from the step does', async (t) => {
    const stage = staged(t);
    const tolerant = 'f -> upper -> u  u -> lint -> l  () -> release{after=u} -> r';
    stage.write({ 'capdag.toml': CONFIG.replace('grep fine', 'grep FINE'), 'in/b.txt': 'no' });
    (await stage.run(tolerant, ARGS)).failed(3);
    assert.equal(logOf(stage), 'lint release');

    stage.write({ log: '' });
    const lost = `f -> upper -> u  u -> lint -> l  u -> count -> n
      (u, pattern="x", with=n) -> replace -> seen  () -> release{after=seen} -> r`;
    (await stage.run(lost, [...ARGS, '--force'])).failed(3);
    assert.equal(logOf(stage), 'lint');
  });

  test('a stop that closes the feed of that step skips the step', async (t) => {
    const stage = staged(t);
    const machine = 'f -> lint -> l  () -> release{after=l} -> ()';
    const run = stage.start(machine, ['--lines'], { stdin: 'open' });
    run.send('fine\n');
    await run.line();
    run.signal('SIGTERM');
    (await run.ended()).failed(143, 'is skipped');
    assert.equal(logOf(stage), 'lint');
  });

  test('a later take does not hide a failure of that step', async (t) => {
    const stage = staged(t);
    const gate = '(l, n=1) -> take -> first  () -> release{after=l} -> ()';
    stage.write({ 'all.txt': `${'fine\n'.repeat(20)}broken\n` });
    const run = await stage.run(`f -> lint -> l ${gate}`, ['all.txt', '--lines', '--jobs', '1']);
    run.failed(1, 'status 1');
    stage.write({ 'capdag.toml': CONFIG + command('suite', 'yes', 'in = "void"\nlines = true') });
    (await stage.run(`() -> suite -> l ${gate}`)).failed(1, 'may be cut short');
    assert.doesNotMatch(logOf(stage), /release/);
  });

  test('rerun --failed cannot open it for a part of the files', async (t) => {
    const stage = staged(t, 'broken');
    (await stage.run('f -> lint -> ()  f -> build{after=lint} -> built', ARGS)).failed(3);
    stage.write({ 'in/b.txt': 'fine' });
    (await stage.command(['rerun', '--failed'])).failed(2, 'only the failed items');
    (await stage.command(['rerun', '--resume'])).failed(0);
    assert.deepEqual(Object.keys(stage.files()), ['a.built.txt', 'b.built.txt']);
  });

  test('flags under which it could not know of every file are refused', async (t) => {
    const stage = staged(t);
    const machine = 'f -> lint -> l  f -> build{after=l} -> built';
    (await stage.run(machine, [...ARGS, '--skip-existing'])).failed(2, 'leaves files out');
    (await stage.run(machine, [...ARGS, '--watch'])).failed(2, 'would never start');
  });

  test('an included machine may wait, and be waited for', async (t) => {
    const stage = staged(t);
    stage.write({ 'two.machine': 'x -> build{after=lint} -> y  x -> lint -> ()' });
    const machine = `two machine "two.machine"
      () -> release{after=two} -> r  (x=f) -> two{after=first} -> y  () -> release -> first`;
    (await stage.run(machine, ARGS)).failed(0);
    assert.equal(logOf(stage), 'release lint lint build build release');
  });

  test('a wrong name or a circle is refused', async (t) => {
    const stage = staged(t);
    for (const [machine, words] of [
      ['f -> lint -> linted  f -> build{after=lintd} -> b', 'did you mean `linted`'],
      ['f -> lint{after=l} -> l', 'after itself'],
      ['f -> lint{after=b} -> l  l -> build -> b', 'remove `after=b`'],
    ])
      (await stage.run(machine, ARGS)).failed(1, words);
  });
});
