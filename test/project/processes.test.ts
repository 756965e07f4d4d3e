import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { test } from 'node:test';

import { cartridge as bytes } from '../../cartridges/bytes/cartridge.js';
import { cartridge as data } from '../../cartridges/data/cartridge.js';
import { cartridge as sequence } from '../../cartridges/sequence/cartridge.js';
import { cartridge as text } from '../../cartridges/text/cartridge.js';
import { LARGE_INPUT_BYTES, SMALL_INPUT_BYTES } from '../../src/plan/input-sizes.js';
import { Stage } from '../support/stage.js';

const NOTES_STARTS = "require('node:fs').appendFileSync('starts', '.');";

/** Also says how many Nodes were started beside the host. */
async function counted(stage: Stage, machine: string, args: string[], stdin?) {
  stage.write({ 'notes.cjs': NOTES_STARTS, starts: '' });
  const run = await stage.run(machine, args, { stdin, env: { NODE_OPTIONS: '-r ./notes.cjs' } });
  assert.equal(run.code, 0, run.stderr);
  return { stdout: run.stdout, others: stage.read('starts').length - 1 };
}

const MACHINES = [
  't -> words -> w  w -> upper -> u  u -> lower -> l  l -> collect -> c  c -> tally -> n',
  't -> lines -> l  l -> sort -> s  (s, n=2) -> take -> f  f -> join -> j  j -> sha256 -> d',
  't -> lines -> l  l -> concat -> c  c -> words -> w  w -> count -> n',
  't -> csv-rows -> r  (r, field="k", value="v") -> set -> s  (s, by="k", sum="n") -> group -> g',
  't -> words -> w  w -> count -> n  n -> json-rows -> r',
  't -> words -> w  t -> lines -> l  (input=w, input=l) -> merge -> m  m -> sort -> s',
  't -> csv-rows -> r  (r, field="f", value="table") -> set -> s  (s, field="f") -> open -> f  f -> sha256 -> d',
];

test('a cap that may run in the host gives there what it gives in a process', async (t) => {
  const stage = new Stage(t);
  stage.write({ table: 'name,n\nZoë,2\nal,3\nal,4\n' });
  const caps = [bytes, data, sequence, text].flatMap((each) => Object.entries(each.caps));
  for (const [name] of caps.filter(([, cap]) => cap.metadata?.in_host))
    assert.ok(
      MACHINES.some((text) => text.includes(`-> ${name} ->`)),
      name,
    );
  for (const machine of MACHINES) {
    const apart = await counted(stage, machine, ['table', '--workers', '1']);
    assert.ok(apart.others > 0 && apart.stdout !== '', machine);
    const inHost = await counted(stage, machine, ['table']);
    assert.equal(inHost.stdout, apart.stdout, machine);
    assert.equal(inHost.others, 0, machine);
  }
});

test('a pattern, a large input or one that may grow gets its process', async (t) => {
  const stage = new Stage(t);
  stage.write({
    small: 'a b\n',
    large: 'a b\n'.repeat(SMALL_INPUT_BYTES / 4),
    'caps.mjs': 'export const same = (text) => text;',
  });
  const count = 'x -> words -> w  w -> count -> n';
  const others = async (machine, ...args) => (await counted(stage, machine, args)).others;
  assert.equal(await others(count, 'large'), 2);
  assert.equal(await others('t -> words -> w  w -> join -> j', 'small', '--arg', 'sep=@large'), 1);
  assert.equal(await others('t -> csv-rows -> r  r -> to-csv -> c', 'small'), 1);
  assert.equal(await others(`(t, pattern="a", with="b") -> replace -> x  ${count}`, 'small'), 1);
  assert.equal(await others(`t -> gzip -> z  z -> gunzip -> x  ${count}`, 'small'), 3);
  assert.equal(await others(`t -> same -> x  ${count}`, 'small', '--module', 'caps.mjs'), 3);
});

test('a busy map over a large file gets a helper, and one over a feed does not', async (t) => {
  const stage = new Stage(t);
  const lines = Array.from({ length: LARGE_INPUT_BYTES / 32 }, (_, n) => `${n}`.padEnd(32, 'a'));
  const text = `${lines.join('\n')}\n`;
  stage.write({ large: text });
  const machine = '(l, pattern="a", with="b") -> replace -> r';
  const fromFile = await counted(stage, machine, ['large', '--lines']);
  const fromFeed = await counted(stage, machine, ['--lines'], { piped: text });
  assert.deepEqual([fromFile.others, fromFeed.others], [Math.min(availableParallelism(), 2), 1]);
  for (const { stdout } of [fromFile, fromFeed]) assert.ok(stdout === text.replaceAll('a', 'b'));
});

test('a pattern that runs away on a small input can still be aborted', async (t) => {
  const stage = new Stage(t);
  const machine = 't -> lines -> l  (l, pattern="^(a+)+$") -> grep -> g  g -> count -> n';
  const run = stage.start(machine, ['--input', `t=${'a'.repeat(60)}b`, '--trace-frames', 'frames']);
  await run.until(
    () => existsSync(stage.path('frames')) && stage.read('frames').includes('"END"'),
    'the input',
  );
  run.signal('SIGTERM');
  assert.equal((await run.ended()).code, 143);
});
