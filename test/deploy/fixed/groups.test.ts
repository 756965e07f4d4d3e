import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { listen } from '../../support/http.js';
import { PUPPET } from '../../support/stage.js';
import { Hosts, KEYED, numbered, SECRET } from '../hosts.js';
import { Relay } from '../relay.js';

const CAPS = `import { appendFileSync } from 'node:fs';
export const place = (text) => text + '@' + (process.env.HOST ?? 'driver');
export const ask = { run: (text, _, call) => call.peer('place', text) };
export const secret = () => process.env.CAPDAG_SECRET ?? 'none';
export const noted = (text) => (appendFileSync('notes', text), text);`;
const MODULE = ['--module', 'caps.mjs'];
const HI = ['--input', 'doc=hi'];

describe('fixed groups', { concurrency: 3 }, () => {
  test('a group serves run after run, to a driver with no copy of its caps', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({
      'caps.mjs': CAPS,
      'there.toml': '[commands.env]\nrun = ["sh", "-c", "cat; echo ${CAPDAG_SECRET-none}"]',
    });
    await hosts.deploy({ B: {} });
    await hosts.serve('B', ...MODULE, '--config', 'there.toml');
    const relay = await Relay.to(t, hosts.ports.B);
    await hosts.deploy({ B: { port: relay.port, nodes: ['far*'] } });

    const peer = await hosts
      .drive('doc -> ask -> far  far -> place -> near', [...MODULE, '--input', 'doc=private'])
      .ended();
    peer.gave('private@B@driver');
    (await hosts.drive('doc -> secret -> far1  far1 -> env -> far2', HI).ended()).gave(
      'nonenone\n',
    );
    for (const word of ['private', SECRET]) assert.ok(!Buffer.concat(relay.heard).includes(word));
  });

  test('a group gives fetch its own secrets, and no other variable', async (t) => {
    const hosts = new Hosts(t);
    const { host } = await listen(t, ({ url }, response) => response.end(url));
    hosts.write({ 'there.toml': 'secrets = ["LANG"]', 'capdag.toml': 'secrets = ["HOST"]' });
    await hosts.deploy({ B: { nodes: ['far'] } });
    await hosts.serve('B', '--config', 'there.toml');
    const get = (name: string) =>
      hosts.drive(`(doc, url="http://${host}/{env.${name}}") -> fetch -> far`, HI).ended();
    (await get('LANG')).gave('/C.UTF-8');
    (await get('HOST')).failed(1, 'HOST is not among the secrets');
  });

  test('no cap inherits the secret in a run without groups', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({
      'caps.mjs': CAPS,
      'capdag.toml': '[commands.env]\nrun = ["sh", "-c", "cat; echo ${CAPDAG_SECRET-none}"]',
    });
    const machine = '[doc -> secret -> a][a -> env -> b]';
    (await hosts.command(['run', machine, ...MODULE, ...HI], KEYED)).gave('nonenone\n');
  });

  test('a step in several groups is farmed over them, and check shows where', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({ 'caps.mjs': CAPS, 'in.txt': 'a\nb\nc\nd\n' });
    await hosts.deploy(
      { A: { nodes: ['place'] }, B: { nodes: ['w'] } },
      '[steps.w]\nemit = "round_robin"',
    );
    const machine = 'l -> lower -> u  u -> place -> w';
    const shown =
      /driver: u\n +A \(127.0.0.1:\d+\): w\n[^]*cross hosts\n +u -> w: from driver to A or B\n +w -> the results/;
    hosts.write({ 'm.machine': machine });
    const early = await hosts.command(
      ['check', 'm.machine', '--deploy', 'd.toml', ...MODULE],
      KEYED,
    );
    assert.match(early.stdout, shown);
    early.failed(0, 'the group A at 127.0.0.1', 'did not answer');

    const run = hosts.drive(machine, ['in.txt', '--lines']);
    await Promise.all(['A', 'B'].map((group) => hosts.serve(group, ...MODULE)));
    (await run.ended()).gave('a@A\nb@B\nc@A\nd@B\n');
    const check = await hosts.command(['check', 'm.machine', '--deploy', 'd.toml'], KEYED);
    assert.match(check.stdout, shown);
  });

  test('a placement that cannot work is refused before anything runs', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({
      'caps.mjs': CAPS,
      'other.mjs': 'export const noted = { args: { by: 1 }, run: (text) => text };',
      'there.toml': '[commands.gone]\nrun = ["no-such-program"]',
    });
    await hosts.deploy({ A: {}, B: {} });
    await Promise.all([
      hosts.serve('A', ...MODULE),
      hosts.serve('B', '--module', 'other.mjs', '--config', 'there.toml'),
    ]);
    for (const [cap, A, B, kind, words] of [
      ['noted', ['x'], ['x'], 'CapMismatch', /group B .* and the group A .* differently/],
      ['secret', [], ['x'], 'CartridgeNotFound', /group B .* has no cap `secret`/],
      ['noted', [], [], 'CartridgeNotFound', /add "x" to its nodes/],
      ['gone', [], ['x'], 'PeerFailed', /group B .* failed: .*no-such-program/],
    ] as const) {
      await hosts.deploy({ A: { nodes: A }, B: { nodes: B } });
      const run = await hosts.drive(`doc -> ${cap} -> x`, HI).ended();
      run.failed(1);
      assert.match(run.stderr, words);
      assert.equal(run.events('error')[0].kind, kind);
    }
    assert.throws(() => hosts.read('notes'), { code: 'ENOENT' });
  });

  test('a mistake in the deploy file is told with no group waited for', async (t) => {
    const hosts = new Hosts(t);
    hosts.write({ 'sub.machine': 'a -> upper -> b  b -> lower -> c' });
    for (const [nodes, steps, words] of [
      [['x', 'sub#1/b', 'lower', 'y'], '', '`y`, which matches no step'],
      [['x'], '[steps.z]', 'matches no step'],
      [['x'], '[steps.x]\nemit = "any"', 'cannot be "any"'],
    ] as const) {
      await hosts.deploy({ B: { nodes } }, `connect_timeout = 600\n${steps}`);
      const run = await hosts.drive('sub machine "sub.machine"\ndoc -> sub -> x', HI).ended();
      run.failed(1, words);
      assert.equal(run.events('error')[0].kind, 'InvalidConfig');
    }
  });

  test('stop and abort reach a group', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ B: { nodes: ['far'] } });
    const server = await hosts.serve('B', ...PUPPET);

    const feed = hosts.drive('() -> ticks -> far');
    hosts.release('0');
    await feed.stderrShows('[B] holding 1');
    feed.ctrlC();
    (await feed.ended()).gave('0\n', 130);
    assert.equal(feed.outcome, 'stopped');

    const spin = hosts.drive('doc -> spin -> far', HI);
    await spin.stderrShows('spinning hi');
    spin.signal('SIGTERM');
    assert.equal((await spin.ended()).outcome, 'aborted');
    await server.stderrShows('was aborted');
    assert.ok(await hosts.eventually(() => hosts.survivors().length === 1));
  });

  test('with --group the first drives, and the others end with its verdict', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ A: { nodes: ['near'] }, B: { nodes: ['far'] } });
    const start = (group, ...flags) =>
      hosts.drive(
        'l -> tag -> near  near -> refuse -> far',
        ['--group', group, '--lines', '--arg', 'on=none:b', ...PUPPET, ...flags],
        { stdin: { piped: 'a\nb\n' } },
      );
    const follower = start('B');
    await follower.stderrShows('Serving');
    (await start('A', '--explain').ended()).failed(0);
    (await start('A', '--keep-going').ended()).gave('none:a\n', 3);
    (await follower.ended()).gave('', 3);

    const [driver, other] = [start('A'), start('B')];
    (await driver.ended()).failed(1);
    (await other.ended()).failed(1, 'the driver at 127.0.0.1 failed', 'told to refuse');
    assert.equal(other.events('error')[0].kind, 'PeerFailed');
  });

  test('with --group the others get the verdict of a driver that fails before it joins them', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ A: {}, B: { nodes: ['far'] } }, 'connect_timeout = 600');
    for (const [machine, flags, exit, words] of [
      ['doc -> -> far', [], 1, 'expected'],
      ['doc -> upper -> far', ['--trace', 'd.toml'], 2, 'is an input'],
    ] as const) {
      const follower = hosts.drive(machine, ['--group', 'B']);
      await follower.stderrShows('Serving');
      (await hosts.drive(machine, ['--group', 'A', ...flags]).ended()).failed(exit, words);
      (await follower.ended()).failed(exit, 'the driver at 127.0.0.1 failed', words);
    }
  });

  test("--resume goes by the group's code", async (t) => {
    const hosts = new Hosts(t);
    hosts.write({ 'caps.mjs': CAPS });
    await hosts.deploy({ B: { nodes: ['far'] } });
    await hosts.serve('B', ...MODULE);
    const run = () => hosts.drive('doc -> noted -> far', [...HI, '--resume']).ended();
    for (let count = 0; count < 2; count++) (await run()).gave('hi');
    assert.equal(hosts.read('notes'), 'hi');
    hosts.write({ 'caps.mjs': 'export const noted = (text) => text + "!";' });
    (await run()).gave('hi!');
  });

  test("--resume keeps nothing that a group's script made after it had changed", async (t) => {
    const hosts = new Hosts(t);
    const script = 'cat; echo " " | tee -a edit.sh >&2; printf x >> notes\n';
    hosts.write({ 'there.toml': '[commands.edit]\nrun = ["sh", "edit.sh"]' });
    await hosts.deploy({ B: { nodes: ['far'] } });
    await hosts.serve('B', '--config', 'there.toml');
    for (let count = 0; count < 2; count++) {
      hosts.write({ 'edit.sh': script });
      (await hosts.drive('doc -> edit -> far', [...HI, '--resume']).ended()).gave('hi');
    }
    assert.equal(hosts.read('notes'), 'xx');
  });

  test('values far larger than a window cross whole, as does a flood on stderr', async (t) => {
    const hosts = new Hosts(t);
    const text = numbered(1000).repeat(2000);
    hosts.write({
      'in.txt': text,
      'caps.mjs':
        "export const loud = (text) => (console.error((text.slice(0, 4).repeat(1000) + '\\n').repeat(2000)), text);",
    });
    await hosts.deploy({ B: { nodes: ['far'] } });
    await hosts.serve('B', ...MODULE);
    const run = await hosts.drive('doc -> loud -> far', ['in.txt', '-q']).ended();
    assert.ok(run.stdout === text, run.stderr);
  });
});
