import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { Hosts, KEYED } from '../deploy/hosts.js';
import { Relay } from '../deploy/relay.js';
import { example, IMPORT, TEXT, TOP_WORDS } from './support.js';

async function hosts(t, app, nodes, options = '') {
  const stage = new Hosts(t);
  stage.write({ 'app.mjs': IMPORT + app });
  await stage.deploy({ A: {}, B: { nodes } }, options);
  const start = (group, { file = 'd.toml', words = [], stdin } = {}) =>
    stage.spawn(['run', 'app.mjs', ...words, '--deploy', file, '--group', group], {
      ...KEYED,
      stdin,
    });
  return { stage, start };
}

const ECHO = `
  const work = (bytes) => { if (String(bytes) === 'bad') throw new Error('no good'); return bytes; };
  export default pipeline(source(() => process.stdin), farm(work, { workers: process.argv[2] ? 1 : 2 }), sink(process.stdout));`;

describe('a flow on groups', { concurrency: 2 }, () => {
  it('counts words unchanged on two launched groups, one of which prints', async (t) => {
    const stage = new Hosts(t);
    stage.write({ 'app.mjs': example('word-count/word-count.mjs'), 'a.txt': TEXT });
    await stage.deploy({ A: { nodes: ['split'] }, B: { nodes: ['Count', 'T*'] } });
    const run = await stage.command([
      'launch',
      'app.mjs',
      'a.txt',
      '--deploy',
      'd.toml',
      '--runtime',
      'threads',
    ]);
    run.gave(TOP_WORDS);
  });

  it('R13, A14, A15: loses and repeats nothing over a link that keeps dropping', async (t) => {
    const app = `
      const items = Array.from({ length: 5000 }, (_, n) => (n % 9 ? 'item ' + n : ['EOS', 'done', undefined][n % 27 / 9]));
      const down = ([item, left], ctx) => (left > 0 ? ctx.feedback([item, left - 1]) : ctx.send(item));
      const out = toList();
      const graph = pipeline(source(items), (item) => [item, 2], feedback(down), farm(function same(item) { return item; }, { ordered: true }), out);
      const [group, deploy] = process.argv.slice(2);
      await run(graph, { deploy, group });
      console.log(out.items.length, String(out.items.sort()) === String(items.toSorted()));`;
    const { stage } = await hosts(t, app, ['down', 'same.[0-9]']);
    const relay = await Relay.to(t, stage.ports.B);
    relay.budget = () => 60_000;
    await stage.deploy(
      { A: {}, B: { nodes: ['down', 'same.[0-9]'], port: relay.port } },
      '',
      'far.toml',
    );
    const [driver, group] = ['A far.toml', 'B d.toml'].map((words) =>
      stage.shell(`"$NODE" app.mjs ${words}`, KEYED),
    );
    (await driver.ended()).gave('5000 true\n');
    (await group.ended()).gave('0 false\n');
    assert.ok(relay.connections > 2);
  });

  it('R13, A16: ends both on a failure, drains both on Ctrl-C, and misses a peer that goes', async (t) => {
    const { start } = await hosts(t, ECHO, ['work'], 'reconnect_timeout = 0.3');
    const pair = async () => {
      const [driver, group] = [start('A', { stdin: 'open' }), start('B')];
      driver.send('a\n');
      await driver.line();
      return [driver, group];
    };
    let [driver, group] = await pair();
    driver.send('bad');
    (await driver.ended()).failed(1, 'no good', 'step work.1');
    (await group.ended()).failed(1, 'no good');

    // Each round takes the port that the last has only just left.
    [driver, group] = await pair();
    driver.ctrlC();
    for (const each of [driver, group]) assert.equal((await each.ended()).code, 130);

    [driver, group] = await pair();
    group.signal('SIGKILL');
    (await driver.ended()).failed(1, 'the group B', 'was lost');
  });

  it('runs one graph after another, with the secret that it has taken from its environment', async (t) => {
    const app = `
      for (const n of [1, 2]) {
        const graph = pipeline(source([n]), sink(function show(item) { console.log(item); }));
        await Promise.all(['A', 'B'].map((group) => run(graph, { deploy: 'd.toml', group })));
      }`;
    const { stage } = await hosts(t, app, ['show']);
    (await stage.shell('"$NODE" app.mjs', KEYED).ended()).gave('1\n2\n');
  });

  it('refuses a group that has another graph', async (t) => {
    const { start } = await hosts(t, ECHO, ['work']);
    for (const each of [start('A'), start('B', { words: ['narrow'] })]) {
      (await each.ended()).failed(1, 'another graph');
    }
  });

  it('R8: only warns of a stall, until no host has anything else to do', async (t) => {
    const app = `
      const stubborn = raw(async (ctx) => { if (process.argv[2]) setInterval(() => {}, 1000); while (await ctx.receive(1)); });
      export default pipeline(source(Array(99).fill(0)), farm(function w(n) { return n; }, { workers: 2, capacity: 2, collector: stubborn }), toList());`;
    const { start } = await hosts(t, app, ['w.0']);
    for (const each of [start('A'), start('B')]) {
      (await each.ended()).failed(1, 'w.0 waits to send to w.collector');
    }
    const [driver, group] = [start('A', { words: ['busy'] }), start('B')];
    await driver.stderrShows('w.0 waits to send to w.collector');
    group.signal('SIGTERM');
    (await driver.ended()).failed(1, 'the group B');
  });

  it('keeps a loop, and the ends of an ordered farm, in one group', async (t) => {
    const app = `const w = (n) => n;
      export default pipeline(source([]), feedback(farm(w, { name: 'round' })), farm(w, { ordered: true }), toList());`;
    const { stage } = await hosts(t, app, []);
    for (const [node, words] of [
      ['round.1', 'are in one loop'],
      ['w.collector', 'keep the order'],
      ['ruond', 'did you mean `round`'],
    ]) {
      await stage.deploy({ B: { nodes: [node] } });
      (await stage.command(['check', 'app.mjs', '--deploy', 'd.toml'])).failed(1, words);
    }
  });
});
