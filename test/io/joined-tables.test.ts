import assert from 'node:assert/strict';
import { renameSync } from 'node:fs';
import { describe, test } from 'node:test';

import { Stage } from '../support/stage.js';

const PER_FILE = 'doc -> csv-rows -> r  r -> to-csv -> table';
const PER_LINE = `(l, n=1) -> batch -> w  (w, columns="k,n") -> csv-rows -> r  r -> to-csv -> table`;
const HEADER = '"k\n1",n\n';
const FILES = {
  'in/a.csv': `${HEADER}a,1\n`,
  'in/b.csv': HEADER,
  'in/c.csv': `${HEADER}c,3\nd,4\n`,
};
const JOINED = `${HEADER}a,1\nc,3\nd,4\n`;
const named = (name, ...more) => ['-o', 'out', '--name', name, ...more];

function stageWith(t, files = FILES) {
  const stage = new Stage(t);
  stage.write(files);
  return stage;
}

describe('tables that go to one place have one header', { concurrency: 2 }, () => {
  test('on stdout, unless something else parts them', async (t) => {
    const stage = stageWith(t);
    (await stage.run(PER_FILE, ['in'])).gave(JOINED);
    const apart = await stage.run(PER_FILE, ['in/a.csv', 'in/c.csv', '--null']);
    apart.gave(`${FILES['in/a.csv']}\0${FILES['in/c.csv']}\0`);
  });

  test('in a file, also where one of them lies on disk', async (t) => {
    const rows = `${'x'.repeat(999)},5\n`.repeat(5000);
    const stage = stageWith(t, { ...FILES, 'in/e.csv': HEADER + rows });
    const machine = `${PER_FILE}  table -> collect -> all  (all, n=9) -> take -> tables`;
    (await stage.run(machine, ['in', ...named('all.csv')])).failed(0);
    assert.ok(stage.read('out/all.csv') === JOINED + rows);
  });

  test('in the file of each source', async (t) => {
    const stage = stageWith(t, { 'in/a.txt': 'a,1\nb,2\n', 'in/c.txt': 'c,3\nd,4\n' });
    (await stage.run(`doc -> lines -> l  ${PER_LINE}`, ['in', ...named('{stem}.csv')])).failed(0);
    assert.deepEqual(stage.files(), { 'a.csv': 'k,n\na,1\nb,2\n', 'c.csv': 'k,n\nc,3\nd,4\n' });
    const split = ['in', '--lines', ...named('{stem}.csv')];
    for (const [flag, rows] of [
      ['--force', 'c,3\nd,4\n'],
      ['--append', 'c,3\nd,4\nc,3\nd,4\n'],
    ]) {
      (await stage.run(PER_LINE, [...split, flag])).failed(0);
      assert.equal(stage.read('out/c.csv'), `k,n\n${rows}`);
    }
  });

  test('under --append, over runs and after a spreadsheet has saved the file', async (t) => {
    const stage = stageWith(t, { ...FILES, 'out/all.csv': '\ufeff"k\n1","n"\r\nz,0' });
    (await stage.run(PER_FILE, ['in', ...named('all.csv', '--append')])).failed(0);
    (await stage.run(PER_FILE, ['in/a.csv', ...named('all.csv', '--append')])).failed(0);
    assert.equal(stage.read('out/all.csv'), '\ufeff"k\n1","n"\r\nz,0\na,1\nc,3\nd,4\na,1\n');
  });

  test('under --watch --resume, and a file that follows a rotated one has it again', async (t) => {
    const stage = stageWith(t);
    const flags = named('all.csv', '--append', '--watch', '--resume', '--settle', '0');
    const run = stage.start(PER_FILE, ['in', ...flags]);
    const has = (text) => stage.eventually(() => stage.files()['all.csv']?.length === text.length);
    assert.ok(await has(JOINED));
    assert.ok(stage.read('out/all.csv').startsWith(HEADER));
    renameSync(stage.path('out/all.csv'), stage.path('older.csv'));
    stage.write({ 'e.csv': `${HEADER}e,5\n` });
    renameSync(stage.path('e.csv'), stage.path('in/e.csv'));
    assert.ok(await has(`${HEADER}e,5\n`));
    run.ctrlC();
    await run.ended();
  });

  test('one with other columns is named, and never passes for rows of the first', async (t) => {
    const stage = stageWith(t, { ...FILES, 'in/b.csv': 'n,k\n2,b\n', 'out/all.csv': 'x,y\n' });
    (await stage.run(PER_FILE, ['in'])).failed(1, 'other columns', 'in/b.csv', 'n,k', '`collect`');
    (await stage.run(PER_FILE, ['in', '--keep-going'])).gave(JOINED, 3);
    (await stage.command(['rerun', '--failed'])).gave('n,k\n2,b\n');
    const appended = await stage.run(PER_FILE, ['in', ...named('all.csv', '--append')]);
    appended.failed(1, 'other columns than out/all.csv', 'move out/all.csv away');
    assert.equal(stage.read('out/all.csv'), 'x,y\n');
  });
});
