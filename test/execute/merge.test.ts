import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const TICK = `[commands.tick]
run = ["sh", "-c", 'echo "$0"; exec sleep 600', "{say}"]
in = "void"
lines = true
concurrency = 2
args = { say = "x" }`;
const TICKS = '(say="a") -> tick -> a\n(say="b") -> tick -> b\n';

test('merge passes on two endless feeds of one pool, and take ends both', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'capdag.toml': TICK });
  const machine = `${TICKS}b -> upper -> c\n(input=a, input=c) -> merge -> all\n(all, n=2) -> take -> two`;
  const run = await stage.run(machine, ['--resume', '--keep-going', '--workers', '2']);
  assert.deepEqual([run.code, run.stdout.split('\n').sort()], [0, ['', 'B', 'a']], run.stderr);
});

test('a silent first member holds nothing back, and items keep their sources', async (t) => {
  const stage = new Stage(t);
  stage.fifo('other');
  const args = ['--lines', '--tag', '--input', 'a=-', '--input', 'b=@other'];
  const run = stage.start('(input=a, input=b) -> merge -> all', args, { stdin: 'open' });
  await writeFile(stage.path('other'), 'b1\nb2\n');
  assert.deepEqual([await run.line(), await run.line()], ['other\tb1', 'other\tb2']);
  run.closeStdin('a1\n');
  (await run.ended()).gave('other\tb1\nother\tb2\n-\ta1\n');
});

test("whole members come in written order, and a user's own merge keeps the name", async (t) => {
  const stage = new Stage(t);
  const machine = '(input=a, input=b) -> merge -> all';
  (await stage.run(machine, ['--input', 'a=1', '--input', 'b=2'])).gave('1\n2\n');
  stage.write({ 'capdag.toml': '[commands.merge]\nrun = ["echo", "mine"]' });
  (await stage.run('a -> merge -> b', ['--input', 'a=1'])).gave('mine\n');
});

test('check calls a merge of feeds live, and a gather not', async (t) => {
  const stage = new Stage(t);
  const feeds = ['--live', 'a=media:live;synthetic', '--live', 'b=media:live;synthetic'];
  const check = async (cap: string) =>
    (await stage.command(['check', `[(input=a, input=b) -> ${cap} -> all]`, ...feeds])).stdout;
  assert.match(await check('merge'), /reads a live.*\n.*reads b live/);
  const gathered = await check('collect');
  assert.match(gathered, /reads a, then b, each to its end; `merge`/);
  assert.doesNotMatch(gathered, /reads \w live/);
});

test("a step's items are those of its main output", async (t) => {
  const stage = new Stage(t);
  stage.write({
    'in/1.txt': 'a',
    'in/2.txt': 'b',
    'caps.mjs': `export const split = {
      out: { type: 'text', sequence: true },
      outputs: { rest: { type: 'text', sequence: true } },
      run(text, _, call) {
        for (const each of [text, text, text]) call.emit(each, 'rest');
        return [text, text];
      },
    };`,
  });
  for (const [input, items] of [
    ['in/1.txt', 2],
    ['in', 4],
  ] as const) {
    const args = [input, '--module', 'caps.mjs', '--stats', '-o', 'out', '--force'];
    const run = await stage.run('doc -> split -> (main, rest=rest)', args);
    assert.equal((await run.event('stats')).steps[0].items, items, run.stderr);
  }
});
