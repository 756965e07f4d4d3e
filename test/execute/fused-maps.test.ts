import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Stage } from '../support/stage.js';

const FUSED = 'its map runs in the request of';
/** A farm, even of one worker, keeps a map in the engine. */
const APART = ['--workers', '1'];
const LINES = 't -> lines -> l\n';
const log = Array.from({ length: 30_000 }, (_, n) => `é ${n % 3 ? `n=${n}` : 'none'}\n`).join('');

const countsOf = (run) =>
  Object.fromEntries(run.events('step').map(({ step, state, items }) => [step, { state, items }]));

test('a fused map gives what it gives apart, and counts the same calls', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'log.txt': log, 'empty.txt': '' });
  for (const steps of [
    'l -> upper -> u\n(u, pattern="N=(.)", with="$1") -> replace -> r\nr -> lower -> out',
    '(l, pattern="n=(?<n>\\\\d+)") -> extract -> out',
    'l -> words -> w\nw -> tally -> out',
    'l -> words -> w\nw -> count -> n\nn -> upper -> out',
    'l -> words -> out',
  ]) {
    for (const input of ['log.txt', 'empty.txt']) {
      const fused = await stage.run(LINES + steps, [input]);
      const apart = await stage.run(LINES + steps, [input, ...APART]);
      fused.gave(apart.stdout);
      assert.deepEqual(countsOf(fused), countsOf(apart), steps);
    }
  }
});

test('only a map that leaves the engine nothing to decide is fused', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'log.txt': log, 'caps.mjs': 'export const own = (text) => text;' });
  const isFused = async (steps, ...flags) => {
    stage.write({ 'm.machine': LINES + steps });
    const checked = await stage.command(['check', 'm.machine', 'log.txt', ...flags]);
    assert.equal(checked.code, 0, checked.stderr);
    return checked.stdout.includes(FUSED);
  };
  const extract = '(l, pattern="n=(?<n>.)") -> extract -> out';
  const cases = [
    [true, 'l -> upper -> u\n(u, pattern="a") -> replace -> out'],
    [true, extract],
    [false, extract, '-o', 'out', '--name', '{index}.json'],
    [false, 'l -> upper -> u\n(u, pattern="a") -> grep -> g\n(g, n=2) -> take -> out'],
    [false, 'l -> upper -> out', ...APART],
    [false, 'l -> upper -> out', '--keep-going'],
    [true, 'l -> upper -> out', '--resume'],
    [false, 'l -> upper{resume=true} -> out', '--resume'],
    [false, 'l -> upper{retry=1} -> out'],
    [false, 'l -> upper -> a\nl -> lower -> b', '-o', 'out'],
    [false, 'l -> upper -> a\nl -> count -> b', '-o', 'out'],
    [false, '(l, pattern=l) -> replace -> out'],
    [false, 'l -> own -> out', '--module', 'caps.mjs'],
  ];
  for (const [expected, ...rest] of cases)
    assert.equal(await isFused(...rest), expected, `${rest}`);
});

test('a failure in a fused map names its step and item, after the results before it', async (t) => {
  const stage = new Stage(t);
  stage.write({
    'log.txt': Buffer.concat([Buffer.from(log), Buffer.from('caf\xe9\nx\n', 'latin1')]),
  });
  const run = await stage.run(`${LINES}l -> upper -> u\nu -> lower -> out`, ['log.txt']);
  run.failed(1, 'not UTF-8', 'in step u, item 30000 (caf');
  assert.ok(log.startsWith(run.stdout));
  const later = await stage.run(`${LINES}l -> upper -> u\n(u, pattern=".") -> extract -> e`, [
    'log.txt',
  ]);
  later.failed(1, 'has no named group', 'in step e, item 0 (é none)');
});

test('a fused map keeps up with a feed', async (t) => {
  const machine = `${LINES}(l, pattern="a", with="b") -> replace -> r`;
  const run = new Stage(t).start(machine, [], { stdin: 'open' });
  run.send('a1\n');
  assert.equal(await run.line(), 'b1');
  run.closeStdin('a2');
  (await run.ended()).gave('b1\nb2\n');
});

test('the words of a very long line are never all in memory', async (t) => {
  const stage = new Stage(t);
  stage.write({ 'long.txt': `${'ab cd '.repeat(2_500_000)}\n` });
  const env = { NODE_OPTIONS: '--max-old-space-size=150' };
  const machine = `${LINES}l -> lower -> s\ns -> words -> w\nw -> collect -> all\nall -> tally -> n`;
  (await stage.run(machine, ['long.txt'], { env })).gave(
    '{"value":"ab","count":2500000}\n{"value":"cd","count":2500000}\n',
  );
});
