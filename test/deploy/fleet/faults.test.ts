import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { needs } from '../../support/needs.js';
import type { Running } from '../../support/running.js';
import { numbered } from '../hosts.js';
import { Relay } from '../relay.js';
import { Fleet } from './fleet.js';

const HOLD = 'l -> hold -> h';
/** A silent worker's jobs then move on after a third of that. */
const SOON = 'reconnect_timeout = 6';

/** The numbers of the workers that have had this item, once there are so many. */
async function holders(run: Running, text: string, count = 1) {
  const find = () => run.stderr.split(`holding ${text} at `).slice(1).map(parseFloat);
  await run.until(() => find().length >= count, `${count} holding ${text}`);
  return find();
}

describe('a fleet under faults', { ...needs('nats-server'), concurrency: 3 }, () => {
  test('100,000 items, with a worker killed and the broker restarted', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'], options: SOON });
    // They are further apart than a map's window of 8 batches of 8,192, so only one is held at a time.
    const stops = ['*5000', '*80000'];
    const lines = Array.from({ length: 1e5 }, (_, n) => stops.find((s) => s === `*${n}`) ?? `${n}`);
    const workers = await Promise.all([fleet.worker(), fleet.worker()]);
    const run = fleet.map(HOLD, lines);

    workers[(await holders(run, '*5000'))[0]].signal('SIGKILL');
    fleet.release('*5000');
    await holders(run, '*5000', 2);

    await holders(run, '*80000');
    await fleet.nats.kill();
    fleet.release('*80000');
    await fleet.nats.start();
    await run.stderrShows('is back');

    await run.ended();
    const stdin = { piped: lines.join('\n') };
    const local = await fleet.run(HOLD, ['--lines', '--module', 'caps.mjs'], { stdin });
    assert.equal(local.stdout.split('\n').length, 1e5 + 1);
    run.gave(local.stdout);
    assert.deepEqual(await fleet.nats.streams(), []);
  });

  test('100,000 items, with the links cut 20 times and a partition', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['upper'], options: SOON });
    const relay = await Relay.to(t, fleet.nats.port);
    fleet.deploy(`nats://127.0.0.1:${relay.port}`);
    relay.budget = () => (relay.connections < 20 ? 50_000 : Infinity);
    const worker = await fleet.worker();
    const run = fleet.drive('l -> upper -> u', ['--lines'], { stdin: 'open' });
    const first = numbered(80_000);
    run.send(first);
    await run.until(() => run.bytes.length === first.length, 'the first part');
    assert.ok(relay.connections >= 22, `only ${relay.connections} connections`);

    const outages = (end: Running) => end.stderr.split('is out of reach').length;
    const noticed = [run, worker].map((end) => ({ end, before: outages(end) }));
    relay.isDeaf = true;
    run.closeStdin(numbered(20_000, 'item', 80_000));
    for (const { end, before } of noticed)
      await end.until(() => outages(end) > before, 'an outage');
    relay.isDeaf = false;
    relay.cut();
    (await run.ended()).gave(numbered(100_000, 'ITEM'));
    assert.deepEqual(await fleet.nats.streams(), []);
  });

  test('a large value outlasts cut links, and a worker that dies while it is fetched', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['r'], options: 'reconnect_timeout = 3' });
    const relay = await Relay.to(t, fleet.nats.port);
    fleet.deploy(`nats://127.0.0.1:${relay.port}`);
    const text = randomBytes(3e6).toString('hex');
    fleet.write({ 'in.txt': text });
    // No connection lasts for the whole value.
    relay.budget = () => 4e6;
    const first = await fleet.worker();
    (await fleet.drive('l -> upper -> r', ['in.txt']).ended()).gave(text.toUpperCase());
    assert.ok(relay.connections > 4, `only ${relay.connections} connections`);

    fleet.deploy(`nats://${fleet.nats.address}`);
    const listener = await fleet.nats.connect();
    t.after(() => listener.close());
    listener.subscribe('capdag.F.*.parts.*', { max: 1, callback: () => first.signal('SIGKILL') });
    await listener.flush();
    const run = fleet.drive('l -> swell -> r', ['--input', 'l=z']);
    await first.ended();
    await fleet.worker();
    (await run.ended()).gave('z'.repeat(2e7));
    assert.match(run.stderr, /swelling at 1/);
  });

  test('a broker that comes back empty is given the jobs again', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'], options: SOON });
    await fleet.worker();
    const run = fleet.map(HOLD, ['*a', 'b', 'c']);
    await holders(run, '*a');
    await fleet.nats.kill();
    fleet.nats.wipe();
    await fleet.nats.start();
    fleet.release('*a');
    (await run.ended()).gave('*a!\nb!\nc!\n');
  });

  test('workers join and leave, take what they have room for, and keep a slow item', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'], options: SOON });
    const run = fleet.drive(HOLD, ['--lines'], { stdin: 'open' });
    run.send('*a\n');
    const first = await fleet.worker();
    await holders(run, '*a');
    run.closeStdin('*b\n');
    await fleet.worker();
    assert.deepEqual(await holders(run, '*b'), [1]);
    await fleet.worker();
    // Twice as long as a silent worker could keep it, with a free worker at hand.
    await setTimeout(4000);
    first.signal('SIGTERM');
    assert.deepEqual(await holders(run, '*a', 2), [0, 2]);
    for (const text of ['*a', '*b']) fleet.release(text);
    (await run.ended()).gave('*a!\n*b!\n');
    assert.deepEqual(await holders(run, '*b'), [1]);
  });

  test('a job at hand does not wait behind one that turns out to be slow', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'] });
    await fleet.worker();
    const run = fleet.drive(HOLD, ['--lines'], { stdin: 'open' });
    for (const brief of ['a', 'b', 'c']) {
      run.send(`${brief}\n`);
      await run.line();
    }
    run.send('*d\n');
    await holders(run, '*d');
    run.closeStdin('*e\n');
    await fleet.worker();
    assert.deepEqual(await holders(run, '*e'), [1]);
    for (const text of ['*d', '*e']) fleet.release(text);
    (await run.ended()).gave('a!\nb!\nc!\n*d!\n*e!\n');
  });

  test('an item that outlives five workers fails by itself', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'] });
    const workers = await Promise.all(Array.from({ length: 6 }, () => fleet.worker()));
    const run = fleet.map(HOLD, ['*a']);
    for (let lost = 0; lost < 5; lost++) {
      workers[(await holders(run, '*a', lost + 1))[lost]].signal('SIGTERM');
    }
    (await run.ended()).failed(1, '5 workers of the group F', 'were lost');
    assert.equal(run.events('error')[0].item, 0);
  });

  test('a cancel and an abort reach the worker, which serves the next run', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['h'] });
    const worker = await fleet.worker();
    const machine = 'l -> wait -> h  (h, n="1") -> take -> t  l -> count -> n';
    const taking = fleet.drive(machine, ['--lines'], { stdin: 'open' });
    taking.send('a\nb\n');
    for (const text of ['a', 'b']) await holders(taking, text);
    fleet.release('a');
    await taking.stderrShows('dropped b');
    taking.closeStdin();
    assert.equal((await taking.ended()).code, 0, taking.stderr);

    fleet.write({ 'in.txt': '*c' });
    const aborted = fleet.drive(HOLD, ['in.txt']);
    await holders(aborted, '*c');
    aborted.signal('SIGTERM');
    assert.equal((await aborted.ended()).outcome, 'aborted');
    await worker.stderrShows('a run was aborted');
    assert.deepEqual(await fleet.nats.streams(), []);
    (await fleet.map(HOLD, ['d']).ended()).gave('d!\n');
  });

  test('a killed run expires, and the next run removes its streams', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['hold'], options: 'reconnect_timeout = 1' });
    const worker = await fleet.worker();
    const run = fleet.map(HOLD, ['*a']);
    await holders(run, '*a');
    for (const each of [worker, run]) each.signal('SIGKILL');
    const messages = async () => (await fleet.nats.streams()).reduce((a, b) => a + b);
    assert.ok((await messages()) > 0);
    while ((await messages()) > 0) await setTimeout(200);

    const next = await fleet.worker();
    const killed = fleet.map(HOLD, ['*c']);
    await holders(killed, '*c');
    killed.signal('SIGKILL');
    await next.stderrShows('the driver of a run on the group F');
    assert.deepEqual(await fleet.nats.streams(), []);
  });

  test('no worker, and a broker that stays away, are PeerLost', async (t) => {
    const options = 'connect_timeout = 1\nreconnect_timeout = 1';
    const fleet = await Fleet.open(t, { nodes: ['upper'], options });
    const lost = async (run: Running, why: string) => {
      (await run.ended()).failed(1, `the group F at nats://${fleet.nats.address}`, why);
      assert.equal(run.events('error')[0].kind, 'PeerLost');
    };
    await lost(fleet.map('l -> upper -> u', ['a']), 'no worker for 1 s');

    const other = await Fleet.open(t, { nodes: ['hold'], options: 'reconnect_timeout = 1' });
    other.deploy(`nats://${fleet.nats.address}`);
    const worker = await other.worker();
    const run = other.map(HOLD, ['*a']);
    await holders(run, '*a');
    await fleet.nats.kill();
    await lost(run, 'away for 1 s');
    (await worker.ended()).failed(1, 'away for 1 s');
  });
});
