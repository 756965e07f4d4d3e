import assert from 'node:assert/strict';
import { existsSync, linkSync, readdirSync } from 'node:fs';
import { describe, test } from 'node:test';

import { NEEDS_TERMINAL } from '../support/needs.js';
import { PUPPET, Stage } from '../support/stage.js';

const SAME = 'doc -> identity -> same';
const OUT = ['-o', 'out'];
const named = (...names: string[]) => Object.fromEntries(names.map((name) => [name, name]));

describe('names of results', { concurrency: 3 }, () => {
  test('a result keeps its path below the folder, the glob’s prefix or the current folder', async (t) => {
    const stage = new Stage(t);
    stage.write(named('f/sub/a.txt', 'g/x/b.txt', 'h/c.d.txt', '../far/e.txt'));
    const run = await stage.run(SAME, [
      'f',
      'g/*/*.txt',
      stage.path('h/c.d.txt'),
      '../far/e.txt',
      ...OUT,
    ]);
    const names = ['e.same.txt', 'h/c.d.same.txt', 'sub/a.same.txt', 'x/b.same.txt'];
    assert.deepEqual(Object.keys(stage.files()), names);
    assert.deepEqual(
      run.stdout.trimEnd().split('\n').sort(),
      names.map((name) => stage.path(`out/${name}`)),
    );
  });

  test('sources that would share a name keep their extension', async (t) => {
    const stage = new Stage(t);
    stage.write(named('in/x.txt', 'in/x.md', 'in/x.md.txt', 'in/y.txt'));
    await stage.run(SAME, ['in', ...OUT]);
    assert.deepEqual(stage.files(), {
      'x.md.same.txt': 'in/x.md',
      'x.md.txt.same.txt': 'in/x.md.txt',
      'x.txt.same.txt': 'in/x.txt',
      'y.same.txt': 'in/y.txt',
    });
  });

  test('if they still clash, the run names both and writes nothing', async (t) => {
    const stage = new Stage(t);
    stage.write(named('a/x.txt', 'b/x.txt'));
    (await stage.run(SAME, ['a', 'b', ...OUT, '--force'])).failed(1, 'a/x.txt and b/x.txt');
    assert.deepEqual(stage.files(), {});
    (await stage.run(SAME, ['a', 'b'])).gave('a/x.txt\nb/x.txt\n');
  });

  test('several outputs are files: text a line an item, the rest a file an item', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'x bad x' });
    const machine = `doc -> words -> w
      w -> tally -> records
      w -> refuse -> fine
      fine -> draw -> picture
      doc -> maybe -> whole
      (input="no") -> maybe -> absent`;
    (await stage.run(machine, ['a.txt', ...OUT, '--keep-going', ...PUPPET])).failed(3);
    assert.deepEqual(stage.files(), {
      'a.picture.0.png': 'x',
      'a.picture.2.png': 'x',
      'a.records.jsonl': '{"value":"x","count":2}\n{"value":"bad","count":1}\n',
      'a.whole.txt': 'x bad x',
    });
  });

  test('items are counted for each source, and through nested maps', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': '1 2\n3', 'b.txt': '4' });
    const machine =
      'doc -> lines -> l\nl -> words -> w\nw -> draw -> p\np -> collect -> all\nw -> draw -> q';
    await stage.run(machine, ['a.txt', 'b.txt', ...OUT, ...PUPPET]);
    assert.deepEqual(stage.files(), {
      ...{ 'a.q.0.png': '1', 'a.q.1.png': '2', 'a.q.2.png': '3', 'b.q.0.png': '4' },
      ...{ 'm.all.0.png': '1', 'm.all.1.png': '2', 'm.all.2.png': '3', 'm.all.3.png': '4' },
    });
  });

  test('a command that would read its own results next time is refused', async (t) => {
    const stage = new Stage(t);
    stage.write(named('in/a.txt', 'b.md'));
    for (const args of [
      ['in', '-o', 'in'],
      ['.', '--json'],
      ['*.md', '-o', '.'],
    ]) {
      (await stage.run(SAME, args)).failed(2, 'next time');
    }
    for (const args of [
      ['in', '-o', 'in/out'],
      ['in', '-o', 'in/out', '--force'],
      ['?.md', '-o', '.'],
    ]) {
      (await stage.run(SAME, args)).failed(0);
    }
    assert.deepEqual(Object.keys(stage.files('in')), ['a.txt', 'out/a.same.txt']);
  });
});

describe('publishing', { concurrency: 3 }, () => {
  test('each file’s result appears as soon as it is whole', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'slow', 'b.txt': 'quick' });
    stage.release('quick');
    const run = stage.start('doc -> hold -> h', ['a.txt', 'b.txt', ...OUT, ...PUPPET]);
    await run.line();
    assert.deepEqual(stage.files(), { 'b.h.txt': 'quick' });
    stage.release('slow');
    await run.ended();
    assert.deepEqual(readdirSync(stage.path('out')), ['a.h.txt', 'b.h.txt']);
  });

  test('an existing result stops the run before any work, unless it is forced', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'a', 'b.txt': 'b', 'out/b.same.txt': 'precious' });
    const run = await stage.run(SAME, ['a.txt', 'b.txt', ...OUT]);
    run.failed(1, 'out/b.same.txt already exists', '--force');
    assert.deepEqual([run.events('step'), stage.files()], [[], { 'b.same.txt': 'precious' }]);
    await stage.run(SAME, ['a.txt', 'b.txt', ...OUT, '--force']);
    assert.deepEqual(stage.files(), { 'a.same.txt': 'a', 'b.same.txt': 'b' });
  });

  test('nor is one replaced that appears during the run', async (t) => {
    const stage = new Stage(t);
    const run = stage.start('doc -> hold -> h', ['--input', 'doc=x', ...OUT, ...PUPPET]);
    await run.stderrShows('holding');
    stage.write({ 'out/m.h.txt': 'precious' });
    stage.release('x');
    (await run.ended()).failed(1, 'already exists');
    assert.deepEqual(stage.files(), { 'm.h.txt': 'precious' });
  });

  test('--force never replaces an input, under whatever name', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'a', 'a.same.txt': 'precious' });
    linkSync(stage.path('a.same.txt'), stage.path('alias.txt'));
    const force = ['-o', '.', '--force'];
    (await stage.run(SAME, ['a.txt', 'alias.txt', ...force])).failed(1, 'would replace an input');
    assert.equal(stage.read('a.same.txt'), 'precious');
  });

  test('nor one that a piped list names after its place was taken', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'a', 'a.u.txt': 'precious' });
    const run = stage.start('doc -> upper -> u', ['--files-from', '-', '-o', '.', '--force'], {
      stdin: 'open',
    });
    run.send('a.txt\n');
    await run.line();
    run.send('a.u.txt\n');
    (await run.ended()).failed(1, 'a.u.txt is listed as an input', 'that result is undone');
    assert.equal(stage.read('a.u.txt'), 'precious');
  });

  test('a recording survives a failure, and the next one does not replace it', async (t) => {
    const stage = new Stage(t);
    const machine = 'each -> refuse -> checked\neach -> identity -> raw';
    for (const [line, partial] of [
      ['one\n', 'partial'],
      ['two\n', '2.partial'],
    ] as const) {
      const run = stage.start(machine, ['--lines', '-q', ...OUT, ...PUPPET], { stdin: 'open' });
      run.send(line);
      await stage.eventually(() => stage.files()[`m.checked.txt.${partial}`]);
      run.send('bad\n');
      (await run.ended()).failed(1, `kept as out/m.checked.txt.${partial}`);
    }
    const files = stage.files();
    assert.deepEqual(
      [files['m.checked.txt.partial'], files['m.checked.txt.2.partial']],
      ['one\n', 'two\n'],
    );
    assert.deepEqual(
      Object.keys(files).filter((name) => !name.endsWith('.partial')),
      [],
    );
  });

  test('a result that does not fit on the disk leaves nothing half-written', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'm.machine': SAME, 'big.txt': 'x'.repeat(100_000) });
    const run = await stage.shell('ulimit -f 10; capdag run m.machine big.txt -o out').ended();
    run.failed(1, 'cannot write out/big.same.txt', 'make room');
    assert.deepEqual(readdirSync(stage.path('out')), []);
    (await stage.shell('ulimit -f 10; capdag run m.machine big.txt > copy').ended()).failed(
      1,
      'cannot write to stdout',
    );
  });

  test('many results at once fit under a low limit of open files', async (t) => {
    const stage = new Stage(t);
    stage.write(named(...Array.from({ length: 400 }, (_, at) => `in/${at}.txt`)));
    const line = "ulimit -n 48; capdag run '[doc -> upper -> u]' in -o out -j 400";
    (await stage.shell(line).ended()).failed(0);
    assert.equal(Object.keys(stage.files()).length, 400);
  });

  test('a folder that cannot be made is found before any work', async (t) => {
    const stage = new Stage(t);
    stage.write({ file: '' });
    for (const folder of ['file/sub', ...(existsSync('/proc') ? ['/proc/no/such'] : [])]) {
      const run = await stage.run(SAME, ['--input', 'doc=x', '-o', folder]);
      run.failed(1, `cannot write ${folder}`);
      assert.deepEqual(run.events('step'), []);
    }
  });
});

describe('stdout', { concurrency: 3 }, () => {
  test('a large value arrives whole, byte for byte, at a slow reader', async (t) => {
    const stage = new Stage(t);
    const bytes = Buffer.from(Array.from({ length: 3 << 20 }, (_, at) => at % 251));
    stage.write({ big: bytes, 'm.machine': SAME });
    const run = await stage.shell('capdag run m.machine big | dd bs=512 2>/dev/null').ended();
    assert.ok(run.bytes.equals(bytes), run.stderr);
  });

  const onTerminal = (stage: Stage, line: string) =>
    stage
      .shell(`export -f capdag; SHELL=$BASH script -qec "$LINE" /dev/null`, {
        env: { LINE: line },
        stdin: 'open',
      })
      .ended();

  test(
    'a terminal gets text that cannot steer it, and a final newline',
    NEEDS_TERMINAL,
    async (t) => {
      const stage = new Stage(t);
      stage.write({ 'a.txt': 'a\x1b[2J\tb\r\nc', 'm.machine': SAME });
      const run = await onTerminal(
        stage,
        'was=$(stty -g); capdag run -q m.machine a.txt && test $was = $(stty -g)',
      );
      run.gave('a\\x1b[2J\tb\r\nc\r\n');
    },
  );

  test('a terminal is never sent binary', NEEDS_TERMINAL, async (t) => {
    const stage = new Stage(t);
    stage.write({ blob: Buffer.of(0xff, 0, 1), 'p.png': 'pixels', plain: 'é', 'm.machine': SAME });
    const run = await onTerminal(
      stage,
      'for f in blob p.png plain; do capdag run -q m.machine $f; done',
    );
    run.gave(`${stage.path('blob.same.bin')}\r\n${stage.path('p.same.png')}\r\né\r\n`);
    assert.equal(stage.read('p.same.png'), 'pixels');
  });
});
