import assert from 'node:assert/strict';
import { utimesSync } from 'node:fs';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const named = (...names) => ['-o', 'out', ...names.flatMap((name) => ['--name', name])];

describe('--name', { concurrency: 3 }, () => {
  test('a file for each source, for each item, or for all, as the template varies', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.md': 'x y', 'in/sub/b.md': 'z' });
    const machine = ['all', 'own', 'each', 'self'].map((to) => `doc -> words -> ${to}`).join('\n');
    const names = named(
      'all={output}.{ext}',
      'own={dir}/{name}.w',
      'each=n/{stem}{index}',
      'self=w/{self}',
    );
    (await stage.run(machine, ['in', ...names])).failed(0);
    assert.deepEqual(stage.files(), {
      'a.md.w': 'x\ny\n',
      'all.txt': 'x\ny\nz\n',
      'n/a0': 'x',
      'n/a1': 'y',
      'n/b0': 'z',
      'sub/b.md.w': 'z\n',
      'w/x': 'x',
      'w/y': 'y',
      'w/z': 'z',
    });
    stage.write({ 'in/a.md': 'x' });
    (await stage.run(machine, ['in', ...names, '--force'])).failed(0);
    assert.equal(stage.files()['n/a1'], undefined);
  });

  test('{file} is the name that a command gave, after further steps and from the store', async (t) => {
    const stage = new Stage(t);
    const run = '["sh", "-c", "mkdir $0/d; split -l1 - $0/d/p", "{outdir}"]';
    stage.write({ 'in/a.txt': '1\nb\n', 'capdag.toml': `[commands.cut]\nrun = ${run}` });
    for (const folder of ['out', 'again']) {
      const args = ['in', '-o', folder, '--name', '{stem}/{file}', '--resume'];
      (await stage.run('doc -> cut -> part\npart -> upper -> u', args)).failed(0);
      assert.deepEqual(stage.files(folder), { 'a/d/paa': '1\n', 'a/d/pab': 'B\n' });
    }
  });

  test('data cannot leave the folder, and two rows cannot share a name', async (t) => {
    const stage = new Stage(t);
    const machine = 'doc -> json-rows -> row\nrow -> sha256 -> sum';
    const names = ['../up', '/tmp/x', 'a/../../up', '', 'a\nb', 'fine'];
    const rows = [...names.map((n) => JSON.stringify({ n })), '{"m":1}'];
    stage.write({ 'rows.jsonl': rows.join('\n'), 'twice.jsonl': '{"n":"a"}\n{"n":"a","m":1}' });
    const run = await stage.run(machine, ['rows.jsonl', ...named('{row.n}'), '--keep-going']);
    run.failed(3, 'no field "n"');
    assert.equal(run.events('dropped').length, 6);
    assert.deepEqual(Object.keys(stage.files('.')), [
      'm.machine',
      'out/fine',
      'rows.jsonl',
      'twice.jsonl',
    ]);
    const strict = await stage.run(machine, ['rows.jsonl', ...named('{row.n}'), '--force']);
    strict.failed(1, 'would leave the folder');
    (await stage.run(machine, ['twice.jsonl', ...named('{row.n}'), '--force'])).failed(
      1,
      'both named out/a',
    );
  });

  test('what cannot work is refused before anything runs', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'in/a.txt': 'a', 'in/sub/a.txt': 'b' });
    for (const [args, code, words] of [
      [named('{stem}.txt'), 1, 'would both be named out/a.txt'],
      [named('{stems}.txt'), 2, 'did you mean `stem`'],
      [named('../{name}'), 2, 'would leave the folder'],
      [['-o', 'in', '--name', '{dir}/{name}', '--force'], 2, 'as an input next time'],
      [[...named('all.txt'), '--skip-existing'], 2, 'use --resume'],
      [['-o', 'out', '--tag'], 2, '--tag is for lines on stdout'],
    ] as const) {
      (await stage.run('doc -> upper -> u', ['in', ...args])).failed(code, words);
    }
    const opening = ['in', '-o', 'out', '--skip-existing'];
    (await stage.run('doc -> open -> f', opening)).failed(2, 'which files `open` will read');
    const inPlace = ['in/a.txt', '-o', 'in', '--name', '{name}', '--force'];
    (await stage.run('doc -> upper -> u', inPlace)).failed(1, 'would replace an input');
    assert.deepEqual(stage.files(), {});
  });

  test('--skip-existing redoes a file that is newer than a result, or whose partner is', async (t) => {
    const stage = new Stage(t);
    const files = (folder, text) => ['a', 'b', 'c'].map((name) => [`${folder}/${name}.txt`, text]);
    stage.write(
      Object.fromEntries([...files('in', 'x'), ...files('with', 'y'), ...files('out', 'old')]),
    );
    stage.write({ 'in/d.txt': 'x', 'with/d.txt': 'y' });
    for (const path of ['in/a.txt', 'with/b.txt']) utimesSync(stage.path(path), 4e9, 4e9);
    const args = [
      '--input',
      'doc=@in',
      '--input',
      'w=@with',
      ...named('{name}'),
      '--skip-existing',
    ];
    (await stage.run('(doc, pattern="x", with=w) -> replace -> r', args)).failed(
      0,
      'skipped 2 files',
    );
    assert.deepEqual(stage.files(), { 'a.txt': 'y', 'b.txt': 'y', 'c.txt': 'old', 'd.txt': 'y' });

    stage.write({ 'in/e.txt': 'x' });
    const listed = ['--files-from', '-', ...named('{name}'), '--skip-existing'];
    (
      await stage.run('doc -> upper -> u', listed, { stdin: { piped: 'in/c.txt\nin/e.txt\n' } })
    ).failed(0);
    (await stage.run('doc -> upper -> u', ['in/c.txt', ...listed.slice(2)])).failed(
      0,
      'skipped 1 file',
    );
    assert.deepEqual([stage.read('out/c.txt'), stage.read('out/e.txt')], ['old', 'X']);
  });
});

test('--skip-existing does again a file whose result lacks a failed item', async (t) => {
  const stage = new Stage(t);
  const caps = `import { existsSync } from 'node:fs';
    export const f = (text) => (text === 'bad' && !existsSync('fixed') ? JSON.parse(text) : text);`;
  stage.write({ 'caps.mjs': caps, 'in/a.txt': 'ok\nbad\n', 'in/b.txt': 'ok\n' });
  const flags = [...named('{name}'), '--module', 'caps.mjs', '--keep-going'];
  const run = (...more) => stage.run('doc -> lines -> l  l -> f -> o', [...more, ...flags]);
  (await run('in')).failed(3);
  (await run('in/a.txt', '--skip-existing')).failed(3);
  stage.write({ fixed: '' });
  (await run('in', '--skip-existing')).failed(0, 'skipped 1 file');
  assert.deepEqual(stage.files(), { 'a.txt': 'ok\nbad\n', 'b.txt': 'ok\n' });
});

test('--append adds each record as a line to the file that it names', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'rows.jsonl': '{"k":"a"}\n{"k":"b"}\n{"k":"a","n":1}\n' });
  const machine = 'doc -> json-rows -> r  (r, field="x", value="y") -> set -> row';
  (await stage.run(machine, ['rows.jsonl', ...named('{row.k}.log'), '--append', '-j1'])).failed(0);
  assert.deepEqual(stage.files(), {
    'a.log': '{"k":"a","x":"y"}\n{"k":"a","n":1,"x":"y"}\n',
    'b.log': '{"k":"b","x":"y"}\n',
  });
});
