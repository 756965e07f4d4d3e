import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { test } from 'node:test';

import { Spare } from '../../src/process/spare.js';
import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

const ENTRY = resolve('dist/cartridge.cjs');
const NEEDS_PROC = needs('/proc');

test('a spare becomes the first program that it is told, and reads no more of stdin', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'echo.mjs': 'console.log(process.argv[2]); process.stdin.pipe(process.stdout);' });
  const [spare, words] = [new Spare(ENTRY), [stage.path('echo.mjs'), 'é']];
  spare.become(words);
  assert.equal(spare.takeAs(['another.mjs']), undefined);
  const child = spare.takeAs(words)!;
  assert.equal(spare.takeAs(words), undefined);
  await spare.dismiss();
  child.stdin!.end('rest');
  const [printed, ending] = await Promise.all([child.stdout!.toArray(), once(child, 'exit')]);
  assert.deepEqual([printed.join(''), ending], ['é\nrest', [0, null]]);
});

test('a run that is refused at once leaves no spare behind', NEEDS_PROC, async (t) => {
  const stage = new Stage(t);
  for (const args of [
    ['--help'],
    ['--no-such-flag'],
    ['[a -> upper -> b]'],
    ['[a -> nosuch -> b]'],
  ]) {
    await stage.command(['run', ...args]);
    assert.deepEqual(stage.survivors(), []);
  }
});

test('a run that has no use for it ends it early', NEEDS_PROC, async (t) => {
  const stage = new Stage(t);
  stage.write({ 'capdag.toml': '[commands.copy]\nrun = ["cat"]' });
  const run = stage.start('l -> copy -> c', ['--lines'], { stdin: 'open' });
  run.send('a\n');
  await run.line();
  const isSpare = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(ENTRY);
  assert.deepEqual(stage.survivors().filter(isSpare), []);
  run.closeStdin();
  (await run.ended()).gave('a\n');
});
