import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Hosts } from '../deploy/hosts.js';
import { Stage } from '../support/stage.js';

const MODULE = `const pathOf = (call) => call.source?.path;
export const from = (text, _, call) => text + '@' + pathOf(call);`;
const FILES = { 'caps.mjs': MODULE, 'in/a.txt': 'b1\nd2\nx\n', 'in/sub/b.txt': 'a3\nc4\n' };
const SORTED = `doc -> lines -> line
line -> collect -> all
(all, pattern="[0-9]") -> grep -> kept
kept -> sort -> sorted
sorted -> from -> far`;
const EXPECTED = 'a3@in/sub/b.txt\nb1@in/a.txt\nc4@in/sub/b.txt\nd2@in/a.txt\n';
const ARGS = ['in', '--module', 'caps.mjs'];

describe('sources', { concurrency: 3 }, () => {
  test('an item keeps its file through collect, grep and sort, however the run is made', async (t) => {
    const stage = new Stage(t);
    stage.write(FILES);
    for (const more of [[], ['--workers', '2'], ['--resume'], ['--resume']])
      (await stage.run(SORTED, [...ARGS, ...more])).gave(EXPECTED);
    (await stage.run(SORTED, ARGS, { env: { CAPDAG_EXTENSIONS: 'off' } })).gave(EXPECTED);
    const tagged = await stage.run('(line, pattern="[24]") -> grep -> kept', [
      'in',
      '--lines',
      '--tag',
    ]);
    tagged.gave('in/a.txt\td2\nin/sub/b.txt\tc4\n');
    const summed = 'doc -> collect -> all\nall -> count -> n\nn -> from -> f';
    (await stage.run(summed, ARGS)).gave('2@undefined');
  });

  test('each side of cross keeps its own file', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'caps.mjs': MODULE,
      'a/1.txt': '1',
      'a/2.txt': '2',
      'b/p.txt': 'p',
      'b/q.txt': 'q',
    });
    const machine = `(a, with=b) -> cross -> (x, with=y)  x -> from -> fx  y -> from -> fy
      (fx, pattern="$", with=fy) -> replace -> pair`;
    const run = (a: string, b: string, ...more: string[]) =>
      stage.run(machine, [`--input=a=@${a}`, `--input=b=@${b}`, '--module', 'caps.mjs', ...more]);
    const pairs = (...all: string[]) =>
      all.map(([a, b]) => `${a}@a/${a}.txt${b}@b/${b}.txt\n`).join('');
    for (const more of [[], ['--resume'], ['--resume']])
      (await run('a', 'b', ...more)).gave(pairs('1p', '1q', '2p', '2q'));
    (await run('a', 'b/q.txt')).gave(pairs('1q', '2q'));
    (await run('a/1.txt', 'b')).gave(pairs('1p', '1q'));
    (await run('a/1.txt', 'b/q.txt')).gave(pairs('1q'));
  });

  test('records that wait for a dotted path keep their files', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'caps.mjs': MODULE, 'in/a.json': '{"h":{"n":2}}', 'in/b.json': '{"h":{"n":1}}' });
    const machine = `doc -> json-rows -> row  row -> collect -> all
      (all, field="h.n", above=0) -> where -> kept  (kept, by="h.n") -> sort -> sorted
      (sorted, fields="h.n") -> pick -> picked  picked -> from -> far`;
    (await stage.run(machine, ARGS)).gave('{"h.n":1}@in/b.json\n{"h.n":2}@in/a.json\n');
  });

  test('under --resume, equal bytes in another file have their own source', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'caps.mjs': MODULE, 'a.txt': 'x', 'b.txt': 'x' });
    const machine = 'doc -> lines -> l\nl -> sort -> s\ns -> from -> f';
    for (const name of ['a.txt', 'b.txt'])
      (await stage.run(machine, [name, '--module', 'caps.mjs', '--resume'])).gave(`x@${name}\n`);
  });

  test('--resume reuses the work on a file that has moved, if no step asks for its source', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'a.csv': 'k\nb\na\n', 'moved/a.csv': 'k\nb\na\n' });
    const machine = 'doc -> lines -> l\nl -> sort -> s\ndoc -> csv-rows -> r\nr -> to-csv -> c';
    (await stage.run(machine, ['a.csv', '--resume', '-o', 'a'])).failed(0);
    const check = await stage.command(['check', 'm.machine', 'moved/a.csv', '--resume']);
    assert.match(check.stdout, /with --resume\n( +\w: reuses 1 result\n){4}$/);
  });

  test('check --resume sees through `open`, before a run and after', async (t) => {
    const stage = new Stage(t);
    stage.write({
      'sheet.csv': 'f\na.txt\nb.txt\n',
      'a.txt': 'a',
      'b.txt': 'b',
      'capdag.toml': '[commands.show]\nrun = ["cat", "{source.path}"]',
      'm.machine': 'doc -> csv-rows -> row\n(row, field="f") -> open -> f\nf -> show -> shown',
    });
    const line = async () => {
      const check = await stage.command(['check', 'm.machine', 'sheet.csv', '--resume']);
      check.failed(0);
      return check.stdout.trim().split('\n').at(-1);
    };
    assert.match(await line(), /shown: .*no result yet/);
    (await stage.command(['run', 'm.machine', 'sheet.csv', '--resume'])).failed(0);
    stage.write({ 'b.txt': 'changed' });
    assert.match(await line(), /shown: .*new or changed.*1 item: .*b\.txt/);
  });

  test('a group is told the source, and is refused a step that reads it', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({ ...FILES, 'capdag.toml': '[commands.size]\nrun = ["wc", "{source.path}"]' });
    await hosts.deploy({ B: { nodes: ['far'] } });
    await hosts.serve('B', '--module', 'caps.mjs');
    (await hosts.drive(SORTED, ARGS).ended()).gave(EXPECTED);
    for (const cap of ['size', 'open'])
      (await hosts.drive(`doc -> ${cap} -> far`, ['in']).ended()).failed(
        2,
        'reads files of this host',
      );
  });

  test('a command gets the path as its own folder sees it, and --resume covers the file', async (t) => {
    const stage = new Stage(t);
    const script = 'cat "$0"; echo "$0 $1 $2 $3"; cat';
    const words = [
      'sh',
      '-c',
      script,
      '{source.path}',
      '{source.dir}',
      '{source.stem}',
      '{source.ext}',
    ];
    stage.write({ 'p/capdag.toml': `[commands.both]\nrun = ${JSON.stringify(words)}` });
    const args = ['in', '--config', 'p/capdag.toml', '--resume'];
    for (const text of ['a', 'A']) {
      stage.write({ 'in/x.y.txt': text });
      (await stage.run('doc -> upper -> u\nu -> both -> b', args)).gave(
        `${text}../in/x.y.txt ../in x.y txt\nA\n`,
      );
    }
    stage.write({ 'capdag.toml': '[commands.c]\nrun = ["echo", "{source.pth}"]' });
    (await stage.run('doc -> c -> b', ['in'])).failed(1, 'did you mean `source.path`');
  });

  test("`open` starts at the table's folder, and a missing file fails only its row", async (t) => {
    const stage = new Stage(t);
    const sheet = '\ufeffName;Reads\r\none;r/1.txt\r\ntwo;gone.txt\r\nthree;\r\n';
    stage.write({ 'caps.mjs': MODULE, 'in/sheet.csv': sheet, 'in/r/1.txt': 'x' });
    const machine =
      'sheet -> csv-rows -> row\n(row, field="reads") -> open -> file\nfile -> from -> f';
    const args = ['in/sheet.csv', '--module', 'caps.mjs', '--keep-going'];
    const run = await stage.run(machine, args);
    run.gave('x@in/r/1.txt\n', 3);
    run.failed(3, 'there is no file in/gone.txt', 'names no file');
    const replacing = [...args, '-o', 'in', '--name', '{dir}/{name}', '--force'];
    (await stage.run(machine, replacing)).failed(1, 'would replace an input');
    assert.equal(stage.read('in/r/1.txt'), 'x');
  });
});
