import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';

import { needsNamespaces } from '../../support/needs.js';
import { PUPPET } from '../../support/stage.js';
import { Hosts, KEYED, numbered } from '../hosts.js';
import { Relay } from '../relay.js';

const ITEMS = 100_000;
const SHOUT = 'l -> upper -> far';
const OPEN = { stdin: 'open' } as const;

const gaveAll = (run, count = ITEMS) =>
  assert.ok(
    run.code === 0 && run.stdout === numbered(count, 'ITEM'),
    `exit ${run.code}\n${run.stderr}`,
  );

const outputPasses = (run, bytes) => run.until(() => run.bytes.length > bytes, 'more output');

describe('faults between a driver and its groups', { concurrency: 3 }, () => {
  test('100,000 items come out the same though the link is cut 20 times', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ B: {} });
    await hosts.serve('B');
    const relay = await Relay.to(t, hosts.ports.B);
    await hosts.deploy({ B: { port: relay.port, nodes: ['far'] } });
    const run = hosts.drive(SHOUT, ['--lines'], OPEN);
    for (let from = 0; from < ITEMS; from += ITEMS / 20) {
      run.send(numbered(ITEMS / 20, 'item', from));
      await outputPasses(run, numbered(from).length);
      relay.cut();
    }
    run.closeStdin();
    gaveAll(await run.ended());
    assert.ok(relay.connections > 20);
  });

  test('100,000 items come out the same after a partition', needsNamespaces(), async (t) => {
    const hosts = new Hosts(t);
    hosts.write({
      'd.toml':
        '[options]\nreconnect_timeout = 14\n[groups.B]\nendpoint = "192.0.2.2:7000"\nnodes = ["far"]',
    });
    const near = hosts.shell('exec unshare -rn sh -c "echo; exec cat"', OPEN);
    await near.line();
    const enter = ({ child }) => `nsenter -t ${child.pid} -U -n --preserve-credentials`;
    const far = hosts.shell(`exec ${enter(near)} unshare -n sh -c "echo; exec cat"`, OPEN);
    await far.line();
    const ip = async (side, commands) =>
      (
        await hosts.shell(`${enter(side)} ip -batch -`, { stdin: { piped: commands } }).ended()
      ).gave('');
    await ip(
      near,
      `link add name near type veth peer name far netns ${far.child.pid}\naddr add 192.0.2.1/24 dev near\nlink set dev near up\n`,
    );
    await ip(far, 'addr add 192.0.2.2/24 dev far\nlink set dev far up\n');

    const capdag = (side, words, options = {}) =>
      hosts.shell(`exec ${enter(side)} "$NODE" "$CAPDAG" ${words} --deploy d.toml`, {
        ...KEYED,
        ...options,
      });
    capdag(far, 'serve --group B');
    const run = capdag(near, `run '[${SHOUT}]' --lines`, OPEN);
    run.send(numbered(ITEMS / 2));
    await outputPasses(run, 0);
    await ip(far, 'link set dev far down\n');
    run.closeStdin(numbered(ITEMS / 2, 'item', ITEMS / 2));
    await run.stderrShows('192.0.2.2:7000 is down');
    await ip(far, 'link set dev far up\n');
    gaveAll(await run.ended());
  });

  for (const [emit, count] of [
    ['on_demand', ITEMS],
    ['round_robin', 1000],
  ] as const) {
    test(`with retry=, the items of a killed group move to the other: ${emit}`, async (t) => {
      const hosts = new Hosts(t);
      const options = `reconnect_timeout = 2\n[steps.far]\nemit = "${emit}"`;
      await hosts.deploy({ A: { nodes: ['far'] }, B: { nodes: ['far'] } }, options);
      const [victim] = await Promise.all([hosts.serve('A'), hosts.serve('B')]);
      const run = hosts.drive('l -> upper{retry=1} -> far', ['--lines'], OPEN);
      run.send(numbered(count / 2));
      await outputPasses(run, count);
      victim.signal('SIGKILL');
      run.closeStdin(numbered(count / 2, 'item', count / 2));
      await once(run.child, 'close');
      gaveAll(run, count);
      assert.equal(run.stderr.split('is down').length, 2, run.stderr);
    });
  }

  test('the keys of a killed group do not move, since their state is lost with it', async (t) => {
    const hosts = new Hosts(t);
    const options = 'reconnect_timeout = 0.5\n[steps.far]\nemit = "key"\nkey = "user"';
    await hosts.deploy({ A: { nodes: ['far'] }, B: { nodes: ['far'] } }, options);
    const [victim] = await Promise.all([hosts.serve('A'), hosts.serve('B')]);
    const rows = Array.from({ length: 20 }, (_, user) => `{"user":${user}}\n`).join('');
    const run = hosts.drive('l -> upper{retry=1} -> far', ['--lines'], OPEN);
    run.send(rows);
    for (let line = 0; line < 20; line++) await run.line();
    victim.signal('SIGKILL');
    await run.stderrShows('is down');
    run.closeStdin(rows);
    (await run.ended()).failed(1, 'the state of its keys is lost');
  });

  test('a group that is lost, stopped or never there is named, with the kind', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ B: { nodes: ['far'] } }, 'connect_timeout = 3\nreconnect_timeout = 0.5');
    const failed = async (run, kind, words) => {
      (await run.ended()).failed(1, `the group B at 127.0.0.1:${hosts.ports.B} ${words}`);
      const [error] = run.events('error');
      assert.deepEqual([error.kind, error.class], [kind, 'environment']);
    };
    const start = () => hosts.drive('doc -> hold -> far', ['--input', 'doc=hi']);
    await failed(start(), 'PeerLost', 'did not answer');
    for (const [signal, kind, words] of [
      ['SIGKILL', 'PeerLost', 'was lost'],
      ['SIGTERM', 'PeerFailed', 'failed: it was stopped by SIGTERM'],
    ] as const) {
      const [server, run] = [await hosts.serve('B', ...PUPPET), start()];
      await run.stderrShows('holding hi');
      server.signal(signal);
      await failed(run, kind, words);
    }
  });

  test('with retry=, a run goes on without one of several groups that never comes', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ A: { nodes: ['far'] }, B: { nodes: ['far'] } }, 'connect_timeout = 3');
    await hosts.serve('B');
    const run = await hosts.drive('doc -> upper{retry=1} -> far', ['--input', 'doc=hi']).ended();
    run.gave('HI');
    assert.match(run.stderr, /group A .* going on without it/);
  });

  test('a group whose driver is lost ends its work, and serves the next', async (t) => {
    const hosts = new Hosts(t);
    await hosts.deploy({ B: { nodes: ['far'] } }, 'reconnect_timeout = 0.5');
    const server = await hosts.serve('B', ...PUPPET);
    const run = hosts.drive('doc -> spin -> far', ['--input', 'doc=hi']);
    await run.stderrShows('spinning hi');
    run.signal('SIGKILL');
    await server.stderrShows('the driver at 127.0.0.1 was lost');
    assert.ok(await hosts.eventually(() => hosts.survivors().length === 1));
    (await hosts.drive('doc -> tag -> far', ['--input', 'doc=hi']).ended()).gave('none:hi');
  });

  test("an outage longer than a step's timeout is not held against the step", async (t) => {
    const hosts = new Hosts(t);
    hosts.write({ 'caps.mjs': 'export const brisk = { timeout: 4, run: (text) => text };' });
    await hosts.deploy({ B: {} }, 'reconnect_timeout = 12');
    await hosts.serve('B', '--module', 'caps.mjs');
    const relay = await Relay.to(t, hosts.ports.B);
    await hosts.deploy({ B: { port: relay.port, nodes: ['far'] } }, 'reconnect_timeout = 12');
    const run = hosts.drive('l -> brisk -> far', ['--lines'], OPEN);
    run.send('one\n');
    await run.line();
    relay.isDeaf = true;
    run.closeStdin('two\n');
    await run.stderrShows('is down');
    relay.isDeaf = false;
    relay.cut();
    (await run.ended()).gave('one\ntwo\n');
  });
});
