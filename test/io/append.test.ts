import assert from 'node:assert/strict';
import { renameSync } from 'node:fs';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const UPPER = 'l -> upper -> u';
const APPEND = ['--lines', '-o', 'out', '--append'];

test('lines are added as they come, on a line of their own, and follow a rotation', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'out/m.u.txt': 'old' });
  const run = stage.start(UPPER, APPEND, { stdin: 'open' });
  run.send('a\n');
  assert.ok(await stage.eventually(() => stage.read('out/m.u.txt') === 'old\nA\n'));
  renameSync(stage.path('out/m.u.txt'), stage.path('out/rotated'));
  run.closeStdin('b\n');
  (await run.ended()).gave(`${stage.path('out/m.u.txt')}\n`);
  assert.deepEqual(stage.files(), { rotated: 'old\nA\n', 'm.u.txt': 'B\n' });
});

test('a value is a line, records stay JSON Lines, and rows may share a name', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'rows.jsonl': '{"k":"x"}\n{"k":"y"}\n{"k":"x"}\n' });
  const machine = 'doc -> json-rows -> row\nrow -> count -> n\nrow -> collect -> all';
  const byKey = ['-o', 'keys', '--name', '{row.k}.log', '--append'];
  const named = 'doc -> json-rows -> row\nrow -> sha256 -> sum';
  for (let turn = 0; turn < 2; turn++) {
    assert.equal((await stage.run(machine, ['rows.jsonl', '-o', 'out', '--append'])).code, 0);
    (await stage.run(named, ['rows.jsonl', ...byKey])).failed(0);
  }
  assert.deepEqual(stage.files(), {
    'rows.all.jsonl': stage.read('rows.jsonl').repeat(2),
    'rows.n.txt': '3\n3\n',
  });
  assert.match(stage.read('keys/x.log'), /^(\w{64}\n){4}$/);
  assert.match(stage.read('keys/y.log'), /^(\w{64}\n){2}$/);
});

test('the items of a sequence go to the files that they name, with no step after it', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'k.csv': 'k,v\na,1\nb,2\na,3\n', 'l.csv': 'k,v\nb,4\n' });
  const run = (...flags: string[]) =>
    stage.run('d -> csv-rows -> r', ['--name', '{r.k}.jsonl', ...flags]);
  (await run('k.csv', '-o', 'plain')).failed(1, 'both named', '--append');
  (await run('k.csv', '-o', 'out', '--append')).failed(0);
  (await run('k.csv', 'l.csv', '-o', 'out', '--append', '-j', '1')).failed(0);
  assert.deepEqual(stage.files(), {
    'a.jsonl': '{"k":"a","v":"1"}\n{"k":"a","v":"3"}\n'.repeat(2),
    'b.jsonl': `${'{"k":"b","v":"2"}\n'.repeat(2)}{"k":"b","v":"4"}\n`,
  });
});

test('what cannot be appended to, or would be repeated, is refused', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'a.txt': 'a\n' });
  (await stage.run('d -> gzip -> z', ['a.txt', '--append'])).failed(2, 'lines of text');
  (await stage.run(UPPER, ['a.txt', ...APPEND, '--resume'])).failed(2, 'a second time');
  const ontoItself = ['a.txt', '--lines', '--append', '--name', 'a.txt'];
  (await stage.run(UPPER, ontoItself)).failed(1, 'added to an input');
  assert.equal(stage.read('a.txt'), 'a\n');
});
