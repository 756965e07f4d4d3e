import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';

import { Journal } from '../../src/io/watch/journal.js';
import { PUPPET, Stage } from '../support/stage.js';

const UPPER = 'doc -> upper -> u';
const WATCH = ['--watch', '--settle', '0.05'];
const COLLECTED = 'doc -> lines -> line\nline -> upper -> u\nu -> collect -> all';

async function shows(stage: Stage, files: Record<string, string>) {
  const visible = () => {
    try {
      return stage.files();
    } catch {
      // A file that was being staged has moved.
    }
  };
  await stage.eventually(() => isDeepStrictEqual(visible(), files));
  assert.deepEqual(stage.files(), files);
}

describe('--watch', () => {
  test('takes what is there, what comes and what changes, but no misfit and no result', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'drop/a.txt': 'a', 'drop/old.png': 'x' });
    fs.symlinkSync('drop/results', stage.path('out'));
    fs.mkdirSync(stage.path('drop/results'));
    const run = stage.start(UPPER, ['drop', '-o', 'drop/results', ...WATCH]);
    await run.line();
    stage.write({ 'drop/b.png': 'x', 'drop/.part': 'x', 'drop/a.txt': 'a2', 'drop/s/b.txt': 'b' });
    await shows(stage, { 'a.u.txt': 'A2', 's/b.u.txt': 'B' });
    fs.rmSync(stage.path('drop/a.txt'));
    stage.write({ 'drop/a.txt': 'back' });
    await shows(stage, { 'a.u.txt': 'BACK', 's/b.u.txt': 'B' });
    run.ctrlC();
    await run.ended();
    assert.deepEqual([run.code, run.outcome], [130, 'stopped']);
  });

  test('a glob may match nothing yet, and a file waits until it has settled', async (t) => {
    const stage = new Stage(t);
    fs.mkdirSync(stage.path('in'));
    (await stage.command(['check', `[${UPPER}]`, 'in/*.log', '--watch'])).failed(0);
    stage.write({ 'in/first.log': 'first' });
    const run = stage.spawn(['each', 'in/*.log', '--watch', '--settle', '1', '--', 'cat']);
    await run.line();
    stage.write({ 'in/other.txt': 'no', 'in/a.log': 'one ' });
    await setTimeout(200);
    fs.appendFileSync(stage.path('in/a.log'), 'two');
    assert.equal(await run.line(), 'one two');
    run.signal('SIGTERM');
    (await run.ended()).gave('first\none two\n', 143);
  });

  test('a file that changes during its turn is done after it, and an edited result stays', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'slow', 'in/b.txt': 'b' });
    for (const text of ['b', 'quick', 'c']) stage.release(text);
    const args = ['in', '-o', 'out', '--keep-going', ...WATCH, ...PUPPET];
    const run = stage.start('doc -> hold -> h', args);
    await run.line();
    stage.write({ 'out/b.h.txt': 'mine', 'in/a.txt': 'quick', 'in/b.txt': 'c' });
    assert.equal((await run.event('dropped')).source, 'in/b.txt');
    stage.release('slow');
    await run.line();
    await run.line();
    assert.deepEqual(stage.files(), { 'a.h.txt': 'quick', 'b.h.txt': 'mine' });
  });

  test('a touch tries a dropped line again, and makes a deleted result again', async (t) => {
    const stage = new Stage(t);
    const config = `commands.job.run = ["sh", "-c", "read l; test -e ok -o $l != b && echo $l"]`;
    stage.write({ 'capdag.toml': config, 'in/x.part': 'a\nb\n' });
    const args = ['in/*.part', '-o', 'out', '--keep-going', ...WATCH];
    stage.start('doc -> lines -> l  l -> job -> j', args);
    await shows(stage, { 'x.j.txt': 'a\n' });
    stage.write({ ok: '' });
    fs.utimesSync(stage.path('in/x.part'), 1, 1);
    await shows(stage, { 'x.j.txt': 'a\nb\n' });
    fs.rmSync(stage.path('out/x.j.txt'));
    fs.utimesSync(stage.path('in/x.part'), 2, 2);
    await shows(stage, { 'x.j.txt': 'a\nb\n' });
  });

  test('--skip-existing does not pass over a change that is older than the result', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a', older: 'b' });
    const run = stage.start(UPPER, ['in', '-o', 'out', '--skip-existing', ...WATCH]);
    await run.line();
    fs.renameSync(stage.path('older'), stage.path('in/a.txt'));
    await run.line();
    assert.deepEqual(stage.files(), { 'a.u.txt': 'B' });
  });

  test('what would loop, hang or repeat is refused', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'a' });
    fs.mkdirSync(stage.path('in'));
    const cases: [string, string[], string][] = [
      [UPPER, ['a.txt'], 'needs a folder or a glob'],
      [UPPER, ['in', '-o', 'in'], 'as an input next time'],
      [UPPER, ['in', '--lines', '--resume'], 'leave out --lines'],
      [COLLECTED, ['in', '-o', 'out', '--resume'], 'add --append'],
      [`${COLLECTED}\nall -> count -> n`, ['in', '--resume'], 'several files together'],
      [
        '(a, with=b, pattern="x") -> replace -> c',
        ['--input', 'a=@in', '--input', 'b=@in'],
        'cannot pair',
      ],
    ];
    for (const [machine, args, words] of cases)
      (await stage.run(machine, [...args, '--watch'])).failed(2, words);
  });
});

describe('--watch --resume', () => {
  test('a restart prints only what is new or has failed', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a', 'in/b.txt': 'b' });
    const script = 'test -e ok -o "$0" != in/b.txt && cat "$0"';
    const words = ['each', 'in', ...WATCH, '--resume', '--keep-going', '--', 'sh', '-c', script];
    const first = stage.spawn([...words, '{}']);
    await first.line();
    await first.stderrShows('b.txt');
    first.signal('SIGTERM');
    assert.equal((await first.ended()).stdout, 'a\n');
    stage.write({ ok: '', 'in/c.txt': 'c' });
    const second = stage.spawn([...words, '{}']);
    assert.deepEqual([await second.line(), await second.line()].sort(), ['b', 'c']);
    second.signal('SIGTERM');
    assert.equal((await second.ended()).stdout.length, 4);
  });

  test('a restart does the lines that were dropped, unless it would repeat the others', async (t) => {
    const script = 'read l; test -e ok -o $l != b && echo $l';
    for (const [policy, more, expected] of [
      ['', [], 'a\nb\n'],
      ['', ['--append'], 'a\n'],
      ['{resume=false}', [], 'a\n'],
    ] as const) {
      const stage = new Stage(t);
      const config = `[commands.job]\nrun = ["sh", "-c", "${script}"]`;
      stage.write({ 'capdag.toml': config, 'in/x.txt': 'a\nb\n' });
      const watchUntil = async (files: Record<string, string>) => {
        const args = ['in', '-o', 'out', '--resume', '--keep-going', ...WATCH, ...more];
        const run = stage.start(`doc -> lines -> l  l -> job${policy} -> j`, args);
        await shows(stage, files);
        run.signal('SIGTERM');
        await run.ended();
        assert.deepEqual(stage.files(), files);
      };
      await watchUntil({ 'x.j.txt': 'a\n' });
      stage.write({ ok: '', 'in/y.txt': 'c\n' });
      await watchUntil({ 'x.j.txt': expected, 'y.j.txt': 'c\n' });
    }
  });

  test('a version that comes back replaces the results of a later one, and so does --redo', async (t) => {
    const stage = new Stage(t);
    const config = `commands.job.run = ["sh", "-c", "read l; test $l != bad && { printenv P_$l || echo $l; }"]`;
    stage.write({ 'capdag.toml': config, 'in/x.txt': 'a\n' });
    const start = (more: string[] = [], env = {}) => {
      const args = ['in', '-o', 'out', '--resume', '--keep-going', ...WATCH, ...more];
      return stage.start('doc -> lines -> l  l -> job -> j', args, { env });
    };
    const stopAt = async (run: ReturnType<typeof start>, text: string) => {
      await shows(stage, { 'x.j.txt': text });
      run.signal('SIGTERM');
      await run.ended();
    };
    const first = start();
    await first.line();
    fs.renameSync(stage.path('in/x.txt'), stage.path('first'));
    stage.write({ 'in/x.txt': 'b\nbad\n' });
    await stopAt(first, 'b\n');
    fs.renameSync(stage.path('first'), stage.path('in/x.txt'));
    await stopAt(start(), 'a\n');
    await stopAt(start(['--redo', 'j'], { P_a: 'new' }), 'new\n');
  });

  test('a table that was dropped for its columns is added after a touch or a restart', async (t) => {
    const stage = new Stage(t);
    const [old, table] = ['other\n1\n', 'n\n2\n'];
    stage.write({ 'out/all.csv': old, 'in/a.csv': table });
    const args = ['in', '-o', 'out', '--append', '--name', 'all.csv', '--resume', '--keep-going'];
    const start = () => stage.start('d -> csv-rows -> r  r -> to-csv -> t', [...args, ...WATCH]);
    const first = start();
    await first.stderrShows('other columns');
    first.signal('SIGTERM');
    await first.ended();
    const second = start();
    await second.stderrShows('other columns');
    fs.rmSync(stage.path('out/all.csv'));
    fs.utimesSync(stage.path('in/a.csv'), 1, 1);
    await shows(stage, { 'all.csv': table });
    // A touch before its turn has ended could be a write that the steps have seen.
    const folder = join(stage.env.CAPDAG_HOME!, 'watched');
    const name = fs.readdirSync(folder).find((each) => each.endsWith('.jsonl'))!;
    const record = () => fs.readFileSync(join(folder, name), 'utf8');
    assert.ok(await stage.eventually(() => record().includes('"done":true')));
    fs.utimesSync(stage.path('in/a.csv'), 2, 2);
    await second.stderrShows('a.csv is not taken again');
  });

  test('a line that does not fit on the disk is not left half appended', async (t) => {
    const stage = new Stage(t);
    const fits = 'a line\n'.repeat(100);
    stage.write({ 'out/all.txt': fits, 'more.txt': 'another line\n'.repeat(100) });
    const command = "capdag run '[d -> lines -> l]' more.txt -o out --name all.txt --append";
    const run = await stage.shell(`ulimit -f 1; ${command} --no-history`).ended();
    run.failed(1, 'cannot write out/all.txt');
    assert.equal(stage.read('out/all.txt'), fits);
  });

  test('with --append, each line is there once after any number of kills', async (t) => {
    const stage = new Stage(t);
    const names = Array.from({ length: 600 }, (_, at) => `f${at}`);
    for (const name of names) stage.write({ [`in/${name}.txt`]: `${name}a\n${name}b\n` });
    const lines = () => (stage.files()['m.all.txt'] ?? '').split('\n').slice(0, -1);
    const args = ['in', '-o', 'out', '--append', '--resume', ...WATCH];
    for (const enough of [1, 300, 700, 1200]) {
      const run = stage.start(COLLECTED, args);
      assert.ok(await stage.eventually(() => lines().length >= enough), run.stderr);
      run.signal('SIGKILL');
      await run.ended();
    }
    const expected = names.flatMap((name) => [`${name}A`, `${name}B`].map((l) => l.toUpperCase()));
    assert.deepEqual(lines().sort(), expected.sort());
  });

  test('the same bytes, or a temporary name, add no lines; a change does, with a note', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a\n', 'in/b.txt.part': 'b\n', 'in/a.txt~': 'old\n' });
    const start = () =>
      stage.start(COLLECTED, ['in', '-o', 'out', '--append', '--resume', ...WATCH]);
    const first = start();
    await shows(stage, { 'm.all.txt': 'A\n' });
    await first.stderrShows('b.txt.part is not taken, since its name is temporary');
    stage.write({ 'in/c.crdownload': 'c\n' });
    fs.renameSync(stage.path('in/b.txt.part'), stage.path('in/b.txt'));
    await shows(stage, { 'm.all.txt': 'A\nB\n' });
    fs.utimesSync(stage.path('in/a.txt'), 1, 1);
    await first.stderrShows('a.txt is not taken again');
    first.signal('SIGTERM');
    await first.ended();
    stage.write({ 'in/a.txt': 'a\n', 'in/b.txt': 'b\nd\n' });
    const second = start();
    await second.stderrShows('a.txt is not taken again');
    await second.stderrShows('b.txt has changed, and all its lines are added again');
    await shows(stage, { 'm.all.txt': 'A\nB\nB\nD\n' });
    second.signal('SIGTERM');
    await second.ended();
  });

  test('the next run completes an interrupted append, and takes nothing back', (t) => {
    const stage = new Stage(t);
    const target = stage.path('out/all');
    const add = (text) => () => fs.appendFileSync(target, text);
    const rotate = () => fs.renameSync(target, `${target}.1`);
    const cases = [
      ['', add(''), { all: 'old\n' }, 'is made anew'],
      ['', add('other\n'), { all: 'old\nother\none\ntwo\n' }],
      ['on', add(''), { all: 'old\none\ntwo\n' }],
      ['one\ntwo\n', add('x\n'), { all: 'old\none\ntwo\nx\n' }],
      ['one\n', add('ten'), { all: 'old\none\nten\ntwo\n' }],
      ['one\nt', add('\nx\n'), { all: 'old\none\nt\nx\ntwo\n' }, 'the line at byte 8'],
      ['one\nt', rotate, { 'all.1': 'old\none\ntwo\n' }],
      ['one\n', () => fs.truncateSync(target), { all: '' }, 'may have some'],
    ];
    cases.forEach(([added, meanwhile, files, noted], at) => {
      const path = join(stage.root, `journal${at}`);
      fs.rmSync(stage.path('out'), { recursive: true, force: true });
      stage.write({ 'out/all': 'old\n' });
      const journal = new Journal(path, [], assert.fail);
      journal.begin('a', 'v1');
      const kill = () => (add(added)(), assert.fail('killed'));
      const adding = { target, inode: fs.statSync(target).ino, offset: 4 };
      const bytes = [Buffer.from('one\ntwo\n')];
      assert.throws(() => journal.around('a', 'all', adding, bytes, kill), /killed/);
      fs.appendFileSync(path, '{"path":"cut');
      meanwhile();
      const notes = [];
      const isMade = new Journal(path, [], (note) => notes.push(note)).has('a', 'all');
      assert.deepEqual(stage.files(), files);
      assert.equal(isMade, Object.values(files)[0].includes('two'));
      assert.deepEqual(
        notes.map((note) => note.includes(noted)),
        noted ? [true] : [],
      );
    });
  });

  test('the same folder, spelt in another way, has the same record', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/0.txt': '0\n' });
    fs.symlinkSync('in', stage.path('link'));
    let lines = '0\n';
    for (const [at, [cwd, machine, folder, out]] of [
      ['.', 'now/m.machine', 'in', 'out'],
      ['/', ...['now/m.machine', 'link/', 'out'].map((name) => stage.path(name))],
      ['in', '../now/m.machine', '.', '../out'],
    ].entries()) {
      stage.write({ [`v${at}/m.machine`]: COLLECTED });
      fs.rmSync(stage.path('now'), { force: true });
      fs.symlinkSync(`v${at}`, stage.path('now'));
      const line = `cd "$AT" && exec "$NODE" "$CAPDAG" run "$M" "$IN" -o "$OUT" --append --resume ${WATCH.join(' ')}`;
      const run = stage.shell(line, { env: { AT: cwd, M: machine, IN: folder, OUT: out } });
      await shows(stage, { 'm.all.txt': lines });
      stage.write({ [`in/${at + 1}.txt`]: `${at + 1}\n` });
      await shows(stage, { 'm.all.txt': (lines += `${at + 1}\n`) });
      run.signal('SIGTERM');
      await run.ended();
    }
    assert.deepEqual(stage.files(), { 'm.all.txt': '0\n1\n2\n3\n' });
    const other = stage.start(COLLECTED, ['in', '-o', 'out', '--append', '--resume', ...WATCH]);
    await other.stderrShows('has no record of files that are done');
  });
});

describe('a piped list', () => {
  test('a path that comes twice is done again', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'one' });
    const run = stage.start(UPPER, ['--files-from', '-', '-o', 'out'], { stdin: 'open' });
    run.send('a.txt\n');
    await run.line();
    stage.write({ 'a.txt': 'two' });
    run.closeStdin('./a.txt\na.txt\n');
    (await run.ended()).gave(`${stage.path('out/a.u.txt')}\n`.repeat(3));
    assert.deepEqual(stage.files(), { 'a.u.txt': 'TWO' });
  });

  test('a path of the wrong type is dropped under --keep-going', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'a', 'b.png': 'b' });
    const [args, stdin] = [['--files-from', '-', '--keep-going'], { piped: 'b.png\na.txt\n' }];
    const run = await stage.run(UPPER, args, { stdin });
    run.gave('A\n', 3);
    assert.equal((await run.event('dropped')).source, 'b.png');
    (await stage.run(UPPER, [...args, '--max-failures', '0'], { stdin })).failed(1, 'b.png');
  });
});
