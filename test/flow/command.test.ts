import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';

import { Stage } from '../support/stage.js';
import { example, IMPORT, TEXT, TOP_WORDS } from './support.js';

function staged(t, app) {
  const stage = new Stage(t);
  stage.write({ 'app.mjs': IMPORT + app });
  return stage;
}

describe('a flow under the command', { concurrency: 2 }, () => {
  for (const runtime of ['async', 'sync', 'threads', 'processes']) {
    it(`counts words on ${runtime}, with capdag installed nowhere near`, async (t) => {
      const stage = new Stage(t);
      rmSync(join(stage.root, 'node_modules/capdag'));
      stage.write({ 'app.mjs': example('word-count/word-count.mjs'), 'a.txt': TEXT });
      const flags = ['--runtime', runtime, '--stats', '--trace', 'trace.json'];
      const run = await stage.command(['run', 'app.mjs', 'a.txt', ...flags]);
      run.gave(TOP_WORDS);
      run.failed(0, 'app.mjs  8 nodes · 3 items', 'bottleneck: ');
      assert.match(run.stderr, /^split\.1 +1,000 +2,000 /m);
      const { traceEvents } = JSON.parse(stage.read('trace.json'));
      const spans = traceEvents.filter(({ name, args }) => name === 'split.1' && 'runs' in args);
      assert.equal(
        spans.reduce((sum, { args }) => sum + args.runs, 0),
        1000,
      );
    });
  }

  it('iterates with feedback, and is checked and drawn without running', async (t) => {
    const stage = new Stage(t);
    stage.write({ 'app.mjs': example('newton/newton.mjs') });
    const { stdout } = await stage.command(['run', 'app.mjs', '9', '1e6']);
    assert.match(stdout, /^sqrt\(9\) = 3 after \d+ rounds\nsqrt\(1000000\) = 1000 after/);
    const shown = async (...args) => (await stage.command([...args, 'app.mjs', 'bad'])).stdout;
    assert.match(await shown('check'), /improve.collector -> improve.emitter {2}\[feedback 1-1\]/);
    assert.match(
      await shown('graph'),
      /● +improve.emitter: relay {2}\(fed back from improve.collector\)/,
    );
    assert.match(await shown('graph', '--format=mermaid'), /node4 -->\|"feedback 1-1"\| node1/);
  });

  it('drains at the first Ctrl-C, workers included', async (t) => {
    const stage = staged(
      t,
      `
      class Sum { total = 0; onItem(bytes) { console.log('got'); this.total += bytes.length; return SKIP; } *onEnd() { yield this.total + '\\n'; } }
      export default pipeline(source(process.stdin), farm(Sum, { workers: 1 }), sink(process.stdout));`,
    );
    const run = stage.shell(
      'exec "$NODE" "$CAPDAG" run app.mjs --runtime processes --events "$EVENTS"',
      { stdin: 'open' },
    );
    run.send('abc');
    await run.line();
    run.ctrlC();
    (await run.ended()).gave('got\n3\n', 130);
    assert.equal(run.outcome, 'stopped');
    assert.match(run.stderr, /Input stopped: 1 host tap/);
  });

  it('aborts at the second', async (t) => {
    const stage = staged(
      t,
      `
      const spin = () => { console.log('spinning'); for (;;); };
      export default pipeline(source([1]), farm(spin, { workers: 1 }), toList());`,
    );
    const run = stage.shell(
      'exec "$NODE" "$CAPDAG" run app.mjs --runtime processes --events "$EVENTS"',
    );
    await run.line();
    run.ctrlC();
    await run.stderrShows('Nothing to stop');
    run.ctrlC();
    assert.deepEqual([(await run.ended()).code, run.outcome], [130, 'aborted']);
  });

  it('ends quietly when its reader does, and keeps stdout for records under --json', async (t) => {
    const stage = staged(
      t,
      `
      function* count() { for (let n = 0; n < Number(process.argv[2]); n++) yield n + '\\n'; }
      export default pipeline(source(count), sink(process.stdout));`,
    );
    const cut = await stage.shell('capdag run app.mjs Infinity | head -1').ended();
    cut.gave('0\n', 141);
    assert.equal(cut.stderr, '');
    const { stdout, stderr } = await stage.command(['run', 'app.mjs', '2', '--json', '-q']);
    const records = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.deepEqual([records.at(-1).outcome, stderr], ['completed', '0\n1\n']);
  });

  const faults = [
    [
      `const bad = () => { throw new Error('no good'); };
      export default pipeline(source([1]), farm(bad), toList());`,
      [],
      1,
      'no good',
      'step bad.0',
      'app.mjs:2',
    ],
    [
      'export default pipeline(source([1]), sink(function never() { return new Promise(() => {}); }));',
      [],
      1,
      'nothing is left to settle',
      'step never',
    ],
    ['export default farm((n) => n);', [], 1, 'nothing feeds. Fix:'],
    ['await run(pipeline(source([1]), sink(console.log)));', [], 1, 'runs a graph as it loads'],
    ['export default (;', [], 1, 'cannot load app.mjs', 'app.mjs:2:17'],
    ['export default pipeline(source([1]), sink(process.stdout));', [], 1, 'only text and bytes'],
    ['', ['--resume'], 2, '--resume is for machines'],
  ];
  for (const [app, flags, exit, ...words] of faults) {
    it(`says "${words[0]}"`, async (t) => {
      const run = await staged(t, app).command(['run', 'app.mjs', ...flags]);
      run.failed(exit, ...words);
      assert.equal(run.stdout, '');
    });
  }

  it('is a streaming cap in a machine', async (t) => {
    const stage = staged(
      t,
      `
      const check = (text) => { if (text === 'bad') throw new Error('no good'); return text.toUpperCase(); };
      export const shout = farm(check, { workers: 2, ordered: true });
      export const pass = raw(async (ctx) => { for await (const { item } of ctx.inputs()) await ctx.send(item); });
      export const measure = asCap(pipeline((text) => ({ n: text.length })), { out: 'json' });`,
    );
    const machine = 'l -> shout -> s\ns -> pass -> p\np -> measure -> m';
    const run = stage.start(machine, ['--lines', '--module', 'app.mjs'], { stdin: 'open' });
    run.send('abc\n');
    assert.equal(await run.line(), '{"n":3}');
    run.send('bad\n');
    (await run.ended()).failed(1, 'node check.1: no good');
  });
});
