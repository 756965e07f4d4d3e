import assert from 'node:assert/strict';
import { closeSync, openSync, symlinkSync, writeFileSync, writeSync } from 'node:fs';
import { describe, test } from 'node:test';

import { ByteSource } from '../../src/io/byte-source.js';
import type { Feed } from '../../src/values/feed.js';
import { PUPPET, Stage } from '../support/stage.js';

/** Built in, so these tests start no cartridge. */
const SAME = 'doc -> identity -> same';
const named = (...names: string[]) => Object.fromEntries(names.map((name) => [name, name]));
const lines = (...each: string[]) => each.map((line) => `${line}\n`).join('');

describe('folders and globs', { concurrency: 3 }, () => {
  test('a folder gives its files, sorted, without hidden ones or the run’s own', async (t) => {
    const stage = new Stage(t);
    stage.write(
      named('b.txt', 'a/z.md', 'a.txt', '.hidden.txt', '.git/x.txt', 'capdag.lock', 'kept/x.txt'),
    );
    stage.write({
      'm.machine': 'x machine "part.machine"\n(doc=doc) -> x -> y',
      'part.machine': SAME,
    });
    stage.fifo('pipe.txt');
    await stage
      .shell('capdag run m.machine . --events log.txt --keep-intermediates kept > all.txt')
      .ended();
    assert.equal(stage.read('all.txt'), lines('a.txt', 'a/z.md', 'b.txt'));
  });

  test('links are followed, but never in a circle or to the same files twice', async (t) => {
    const stage = new Stage(t);
    stage.write(named('in/sub/a.txt', 'elsewhere/b.txt'));
    const links = {
      'in/again': 'sub',
      'in/sub/up': '../..',
      'in/more': '../elsewhere',
      'elsewhere/self': '.',
    };
    for (const [link, target] of Object.entries(links)) symlinkSync(target, stage.path(link));
    (await stage.run(SAME, ['in'])).gave(lines('elsewhere/b.txt', 'in/sub/a.txt'));
  });

  test('a broken link fails by name', async (t) => {
    const stage = new Stage(t);
    stage.write(named('in/a.txt'));
    symlinkSync('nowhere', stage.path('in/broken.txt'));
    (await stage.run('doc -> upper -> u', ['in'])).failed(1, 'in/broken.txt');
  });

  test('a glob matches as a shell’s does, and a name that exists is no glob', async (t) => {
    const stage = new Stage(t);
    stage.write(
      named('a (1).txt', 'a 1.txt', 'b.md', '[b].md', '.c.txt', 'd/e/f.txt', 'd/g.txt', '\nh.log'),
    );
    const globs = ['a (*', '*/*.txt', 'd/**/*.txt', '[!a].{md,rst}', '[b].md', '*.log'];
    const found = ['a (1).txt', 'd/g.txt', 'd/e/f.txt', 'd/g.txt', 'b.md', '[b].md', '\nh.log'];
    (await stage.run(SAME, globs)).gave(lines(...found));
    (await stage.run(SAME, ['*.pdf'])).failed(2, 'no file matches *.pdf');
  });

  test('a folder is a sequence even of one, and of none', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'one/a.txt': 'a', 'none/.keep': '' });
    (await stage.run(SAME, ['one'])).gave('a\n');
    const empty = await stage.run('doc -> count -> n', ['none']);
    empty.gave('0');
    assert.match(empty.stderr, /doc has no files/);
  });

  test('a name that is not UTF-8 is processed from a folder, and refused by name as a word', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/é/.keep': '' });
    writeFileSync(
      Buffer.concat([Buffer.from(stage.path('in/é/caf')), Buffer.from('\xe9.txt', 'latin1')]),
      'x',
    );
    const run = await stage.run('doc -> upper -> u', ['in', '-o', 'out', '-0']);
    assert.ok(run.bytes.toString('latin1').endsWith('/out/\xc3\xa9/caf\xe9.u.txt\0'), run.stderr);
    (await stage.shell('cat out/*/*').ended()).gave('X');
    (await stage.shell('capdag run m.machine in/*/*').ended()).failed(2, 'caf', 'not UTF-8');
  });

  test('any other word that is not UTF-8 is refused, but not one that has U+FFFD', async (t) => {
    const stage = new Stage(t);
    const run = (words) => stage.shell(`capdag run '[a -> upper -> b]' ${words}`).ended();
    for (const words of ["--input a=$'caf\\xe9'", "--input a=1 -o $'o\\xff'"]) {
      (await run(words)).failed(2, 'not UTF-8');
    }
    (await run('--input a=\ufffd')).gave('\ufffd');
  });

  test('`check --lines` plans for lines, though the input is left out', async (t) => {
    const { stdout } = await new Stage(t).command(['check', '[a -> upper -> b]', '--lines']);
    assert.match(stdout, /a: a sequence of media:enc=utf8\n[^]*map over each item of a/);
  });
});

describe('lists of paths', { concurrency: 3 }, () => {
  test('a list reads the same however it was saved', async (t) => {
    const stage = new Stage(t);
    stage.write(named('é.txt', '-b.txt'));
    const windows = '\ufeffé.txt\r\n\r\n-b.txt';
    stage.write({ utf8: windows, utf16: Buffer.from(windows, 'utf16le') });
    for (const list of ['utf8', 'utf16']) {
      (await stage.run(SAME, ['--files-from', list])).gave(lines('é.txt', '-b.txt'));
    }
    (await stage.shell('capdag run m.machine --files-from - < utf8').ended()).gave(
      lines('é.txt', '-b.txt'),
    );
  });

  test('blanks around a listed path count only if a file has that name', async (t) => {
    const stage = new Stage(t);
    stage.write({ a: 'plain', b: 'wrong', 'b ': 'blank', list: ' a \t\r\nb \n' });
    (await stage.run('doc -> lower -> l', ['--files-from', 'list'])).gave(lines('plain', 'blank'));
  });

  test('a list may end its lines with CRs alone', async (t) => {
    const stage = new Stage(t);
    stage.write({ a: 'one', b: 'two', list: 'a\rb\r' });
    (await stage.run('doc -> lower -> l', ['--files-from', 'list'])).gave(lines('one', 'two'));
  });

  test('NULs separate paths under -0, and are explained without it', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'new\nline': '1', 'cr\r': '2\n' });
    const stdin = { piped: 'new\nline\0cr\r\0' };
    (await stage.run('doc -> upper -> u', ['--files-from', '-', '-0'], { stdin })).gave(
      '1\x002\n\0',
    );
    (await stage.run('doc -> upper -> u', ['--files-from', '-'], { stdin })).failed(2, 'pass -0');
  });

  test('a piped list is worked on as it comes, and a stop drops a half-written path', async (t) => {
    const stage = new Stage(t);
    stage.write(named('a.txt', 'b'));
    const run = stage.start('doc -> upper -> u', ['--files-from', '-', '-o', 'out'], {
      stdin: 'open',
    });
    run.send('a.txt\nb');
    assert.equal(await run.line(), stage.path('out/a.u.txt'));
    run.ctrlC();
    assert.deepEqual([(await run.ended()).code, stage.files()], [130, { 'a.u.txt': 'A.TXT' }]);
  });

  test('a listed path that cannot be read fails only its own item', async (t) => {
    const stage = new Stage(t);
    stage.write({ list: 'gone.txt\npipe\n.\na.txt\n', 'a.txt': 'a' });
    stage.fifo('pipe');
    const run = await stage.run('doc -> upper -> u', ['--files-from', 'list', '--keep-going']);
    run.gave('A\n', 3);
    assert.deepEqual(
      run
        .events('dropped')
        .map(({ source }) => source)
        .sort(),
      ['.', 'gone.txt', 'pipe'],
    );
  });

  test('what is no list of paths is refused at once', async (t) => {
    const stage = new Stage(t);
    stage.write({ list: 'x'.repeat(1 << 20) });
    (await stage.run(SAME, ['--files-from', 'list'])).failed(2, 'more than 64 KiB');
  });
});

describe('binding', { concurrency: 3 }, () => {
  const PAIR = '(left, other=right) -> pair -> both';

  test('several values for one input are a sequence in the order given', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'file' });
    const values = ['doc=text', 'doc=@a.txt', 'doc=-', 'doc==@literal'].flatMap((value) => [
      '--input',
      value,
    ]);
    (await stage.run('doc -> upper -> u', values, { stdin: { piped: 'piped' } })).gave(
      lines('TEXT', 'FILE', 'PIPED', '@LITERAL'),
    );
  });

  test('stdin goes to the one unbound input, and only if it is redirected', async (t) => {
    const stage = new Stage(t);
    const stdin = { piped: 'piped' };
    (await stage.run(PAIR, ['--input', 'left=l', ...PUPPET], { stdin })).gave('l|piped');
    (await stage.run(PAIR, PUPPET, { stdin })).failed(2, '`left`, `right`');
    (await stage.run(SAME)).failed(2, '`doc` has no value');
  });

  test('a stdin that is a file is read from where it stands, and is no feed', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'title\nx' });
    const run = stage.shell(
      `{ read -r; exec "$NODE" "$CAPDAG" run '[doc -> hold -> h]' "${PUPPET.join('" "')}"; } < a.txt`,
    );
    await run.stderrShows('holding x');
    run.ctrlC();
    await run.stderrShows('Nothing to stop');
    stage.release('x');
    (await run.ended()).gave('x');
  });

  test('pipes that are named work as files do', async (t) => {
    const stage = new Stage(t);
    const upper = "capdag run '[doc -> upper -> u]'";
    (await stage.shell(`${upper} <(printf a) <(printf b)`).ended()).gave('A\nB\n');
    stage.fifo('late.txt');
    const run = stage.start('doc -> upper -> u', ['late.txt', '-o', 'out']);
    await run.event('step');
    writeFileSync(stage.path('late.txt'), 'c');
    assert.deepEqual([(await run.ended()).code, stage.files()], [0, { 'late.u.txt': 'C' }]);
  });

  test('--lines joins files into one sequence, and leaves named inputs whole', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': '\ufeff1\r\n2', 'b.log': '3\n', 'r.txt': 'x\ny' });
    const run = await stage.run(PAIR, [
      '--lines',
      'a.txt',
      'b.log',
      '--input',
      'right=@r.txt',
      ...PUPPET,
    ]);
    run.gave(lines('1|x\ny', '2|x\ny', '3|x\ny'));
  });

  test('a stop takes the rest of a line that it had begun to read, and no more', async (t) => {
    const fifo = new Stage(t).fifo('pipe');
    const feed = ByteSource.at(fifo).open() as Feed;
    const writer = openSync(fifo, 'w');
    t.after(() => closeSync(writer));
    const next = async () => (await feed.read())?.at(0)?.bytes().toString();
    writeSync(writer, 'one\ntw');
    assert.equal(await next(), 'one\ntw');
    writeSync(writer, 'o\nthr');
    feed.stop();
    assert.deepEqual([await next(), await next()], ['o\n', undefined]);
  });

  test('mistakes are usage errors', async (t) => {
    const stage = new Stage(t);
    const mistakes = {
      'there is no file gone.txt': ['gone.txt'],
      'did you mean `doc`': ['--input', 'dox=1'],
      'no input left for m.machine': ['--input', 'doc=1', 'm.machine'],
      'stdin is named twice': ['-', '-'],
      'write NAME=TEXT': ['--input', 'doc'],
      'takes no other value': ['--live', 'doc=media:live;synthetic', '--input', 'doc=1'],
      'add --live': ['--selector', '{}'],
      'is not a type': ['--from', 'a b'],
    };
    for (const [words, args] of Object.entries(mistakes))
      (await stage.run(SAME, args)).failed(2, words);
  });
});

describe('types of files', { concurrency: 3 }, () => {
  test('a known type that does not fit is refused, unless --from overrides it', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a', 'in/photo.PNG': 'b' });
    const run = await stage.run('doc -> upper -> u', ['in']);
    run.failed(1, 'in/photo.PNG is `media:ext=png`', '--from');
    assert.deepEqual(run.events('step'), []);
    (await stage.run('doc -> upper -> u', ['in', '--from', 'text'])).gave('A\nB\n');
    (await stage.run(SAME, ['in', '--lines'])).failed(1, '--lines takes text');
    (
      await stage.run('doc -> upper -> u', ['--files-from', '-'], {
        stdin: { piped: 'in/photo.PNG' },
      })
    ).failed(1, 'photo.PNG');
  });

  test('a file’s type flows on to the name of its result', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.CSV': '1', b: '2' });
    await stage.run(SAME, ['a.CSV', '-o', 'out']);
    await stage.run(SAME, ['b', '-o', 'out']);
    await stage.run(SAME, ['b', '-o', 'out', '--from', 'png']);
    assert.deepEqual(stage.files(), { 'a.same.csv': '1', 'b.same.bin': '2', 'b.same.png': '2' });
  });

  test('with several inputs, each file goes to the one that it fits', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.txt': 'words', 'b.png': 'pixels', c: '' });
    const machine = '(picture, words=text) -> caption -> both';
    (await stage.run(machine, ['a.txt', 'b.png', ...PUPPET])).gave('pixels with words');
    (await stage.run(machine, ['c', ...PUPPET])).failed(2, 'c could go to any');
    (await stage.run(machine, ['a.txt', '--input', 'picture=b.png', ...PUPPET])).failed(
      1,
      'picture=@PATH',
    );
  });
});
