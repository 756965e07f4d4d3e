import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { test } from 'node:test';

import { DeployFile } from '../../src/deploy/deploy-file.js';
import { PrewarmedProcess } from '../../src/process/prewarmed.js';
import { needs } from '../support/needs.js';
import { Stage } from '../support/stage.js';

const ENTRY = resolve('dist/cartridge.cjs');
const NEEDS_PROC = needs('/proc');

test('a prewarmed process becomes the first program that it is told, and reads no more of stdin', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'echo.cjs': 'console.log(process.argv[2]); process.stdin.pipe(process.stdout);' });
  const [prewarmed, words] = [new PrewarmedProcess(ENTRY), [stage.path('echo.cjs'), 'é']];
  prewarmed.become(words);
  assert.equal(prewarmed.takeFor(['another.mjs']), undefined);
  const child = prewarmed.takeFor(words)!;
  assert.equal(prewarmed.takeFor(words), undefined);
  await prewarmed.dismiss();
  child.stdin!.end('rest');
  const [printed, ending] = await Promise.all([child.stdout!.toArray(), once(child, 'exit')]);
  assert.deepEqual([printed.join(''), ending], ['é\nrest', [0, null]]);
});

test('a run that is refused at once leaves no prewarmed process behind', NEEDS_PROC, async (t) => {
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
  const run = stage.start('l -> copy -> c', ['--lines'], {
    stdin: 'open',
    env: { CAPDAG_LAUNCHER: 'off' },
  });
  run.send('a\n');
  await run.line();
  const isPrewarmed = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(ENTRY);
  assert.deepEqual(stage.survivors().filter(isPrewarmed), []);
  run.closeStdin();
  (await run.ended()).gave('a\n');
});

test('a module sees the same in the prewarmed process as in any other worker', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'caps.cjs': 'exports.sees = () => JSON.stringify([require.main, process.argv.length]);',
  });
  const seen = new Set();
  for (const NODE_OPTIONS of ['', '--experimental-default-type=module']) {
    if (NODE_OPTIONS && !process.allowedNodeEnvironmentFlags.has(NODE_OPTIONS)) continue;
    for (const workers of ['1', '2']) {
      const flags = ['--module', 'caps.cjs', '--lines', '--workers', workers];
      const run = await stage.run('l -> sees -> s', flags, {
        env: { NODE_OPTIONS },
        stdin: { piped: 'a\n'.repeat(20) },
      });
      assert.equal(run.code, 0, run.stderr);
      for (const line of run.stdout.trim().split('\n')) seen.add(line);
    }
  }
  assert.deepEqual([...seen], ['[null,2]']);
});

test('a prewarmed process is not used if it has inherited what has turned out to be a secret', async () => {
  process.env.OURS = 'a secret that is long enough';
  const prewarmed = new PrewarmedProcess(ENTRY);
  assert.ok(new DeployFile('d.toml', '[options]\nsecret_env = "OURS"').secret);
  assert.equal(prewarmed.takeFor(['any.mjs']), undefined);
  await prewarmed.dismiss();
});

test('a large file or a folder is served by the prewarmed process', NEEDS_PROC, async (t) => {
  const stage = new Stage(t);
  stage.write({ 'in/large.txt': 'a line\n'.repeat(1e6) });
  for (const word of ['in/large.txt', 'in']) {
    const run = stage.start('t -> lines -> l', [word]);
    await run.line();
    // Unread output holds the run up.
    run.child.stdout!.pause();
    const isPrewarmed = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(ENTRY);
    assert.equal(stage.survivors().filter(isPrewarmed).length, 1);
    run.child.stdout!.resume();
    assert.equal((await run.ended()).code, 0);
  }
});
