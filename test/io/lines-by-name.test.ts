import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const LOGS = { 'a.log': 'E a\nok\nE b\n', 'b.log': 'E c\n', 'c.log': 'ok\n' };
const NAMED = ['-o', 'out', '--name', '{stem}.err'];
const LINES = ['--lines', ...Object.keys(LOGS), ...NAMED];
const GREP = '(l, pattern="E") -> grep -> o';

test('under --lines, the lines of each file are the lines of one result', async (t) => {
  const results = {
    'l -> upper -> o': ['E A\nOK\nE B\n', 'E C\n', 'OK\n'],
    [GREP]: ['E a\nE b\n', 'E c\n', ''],
    'l -> sort -> o': ['E a\nE b\nok\n', 'E c\n', 'ok\n'],
    'l -> words -> w\nw -> upper -> o': ['E\nA\nOK\nE\nB\n', 'E\nC\n', 'OK\n'],
  };
  for (const [machine, [a, b, c]] of Object.entries(results)) {
    const stage = new Stage(t);
    stage.write(LOGS);
    (await stage.run(machine, LINES)).failed(0);
    assert.deepEqual(stage.files(), { 'a.err': a, 'b.err': b, 'c.err': c }, machine);
  }
});

test('so are lines that a step has brought together from several files', async (t) => {
  const stage = new Stage(t);
  stage.write(LOGS);
  const machine = 'd -> lines -> l\nl -> collect -> all\nall -> sort -> o';
  (await stage.run(machine, ['a.log', 'b.log', ...NAMED])).failed(0);
  assert.deepEqual(stage.files(), { 'a.err': 'E a\nE b\nok\n', 'b.err': 'E c\n' });
});

test('they are added to, or replaced, only when that is asked for', async (t) => {
  const stage = new Stage(t);
  stage.write({ ...LOGS, 'out/a.err': 'old\n', 'out/c.err': 'old\n' });
  (await stage.run(GREP, LINES)).failed(1, 'already exists');
  (await stage.run(GREP, [...LINES, '--append'])).failed(0);
  assert.deepEqual(stage.files(), {
    'a.err': 'old\nE a\nE b\n',
    'b.err': 'E c\n',
    'c.err': 'old\n',
  });
  (await stage.run(GREP, [...LINES, '--force'])).failed(0);
  assert.deepEqual(stage.files(), { 'a.err': 'E a\nE b\n', 'b.err': 'E c\n', 'c.err': '' });
});

test('a failure, or two files of one stem, leaves no part of a result', async (t) => {
  const stage = new Stage(t);
  stage.write({ ...LOGS, 'sub/a.log': 'x\n', 'bad.log': Buffer.from('ok\ncaf\xe9\n', 'latin1') });
  const run = (...files: string[]) => stage.run('l -> upper -> o', ['--lines', ...files, ...NAMED]);
  (await run('a.log', 'sub/a.log')).failed(1, 'would both be named');
  (await run('bad.log', 'a.log')).failed(1, 'not UTF-8');
  assert.deepEqual(stage.files(), {});
});
