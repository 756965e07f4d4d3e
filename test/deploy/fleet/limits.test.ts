import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, test, type TestContext } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { jetstream, jetstreamManager } from '@nats-io/jetstream';

import { needs } from '../../support/needs.js';
import { Fleet } from './fleet.js';

const MANUAL = readFileSync(new URL('../../../docs/deploy.md', import.meta.url), 'utf8');
const DOCUMENTED = /^permissions \{[^}]+\}/m.exec(MANUAL)![0].replaceAll('.fleet.', '.F.');
const UPPER = 'l -> upper -> r';

/** A fleet whose hosts log in as `me`, with the manual's permissions, to an account with these limits. */
async function limited(t: TestContext, limits: string, { server = '', options = '' } = {}) {
  const users = `{ user: me, password: pw, ${DOCUMENTED} }, { user: tester }`;
  const account = `accounts { A { jetstream { ${limits} }, users: [${users}] } }`;
  const config = `${server}\n${account}\nno_auth_user: tester`;
  const fleet = await Fleet.open(t, { nodes: ['r'], config, options });
  fleet.deploy(`nats://me:pw@${fleet.nats.address}`);
  return fleet;
}

/** Runs `upper` over files of these sizes, and checks every result. */
async function passes(fleet: Fleet, sizes: readonly number[]) {
  const texts = sizes.map((size) => randomBytes(size / 2).toString('hex'));
  fleet.write(Object.fromEntries(texts.map((text, n) => [`in/${n}.txt`, text])));
  const run = await fleet.drive(UPPER, ['in', '-o', 'out']).ended();
  assert.equal(run.code, 0, run.stderr);
  texts.forEach((text, n) => assert.ok(fleet.read(`out/${n}.r.txt`) === text.toUpperCase()));
  assert.deepEqual(await fleet.nats.streams(), []);
  return run;
}

describe("a fleet within a broker's limits", { ...needs('nats-server'), concurrency: 2 }, () => {
  test('values far larger than the store pass, with one stream and one consumer', async (t) => {
    const limits = 'max_streams: 1, max_consumers: 1, max_ack_pending: 2, max_bytes_required: true';
    const fleet = await limited(t, `max_file: 1MB, ${limits}`);
    await fleet.worker();
    const run = await passes(fleet, [5e6, 2e6, ...Array(40).fill(1e5)]);
    assert.doesNotMatch(run.stderr, /note:/);
  });

  for (const [whose, account, server] of [
    ['account', 'max_file: 10KB', ''],
    ['server', 'max_streams: 1', 'jetstream { max_file_store: 10KB }'],
  ]) {
    test(`jobs wait for room while the ${whose}'s store is full`, async (t) => {
      const fleet = await limited(t, account, { server });
      await fleet.worker();
      assert.match((await passes(fleet, Array(60).fill(4e4))).stderr, /is full; waiting for room/);
    });
  }

  test('too few consumers, and a store that others have filled, are named', async (t) => {
    const settings = {
      server: 'jetstream { max_file_store: 10KB }',
      options: 'reconnect_timeout = 2',
    };
    const fleet = await limited(t, 'max_consumers: 1', settings);
    await fleet.worker();
    fleet.write({ 'd.toml': fleet.read('d.toml').replace('["r"]', '["*"]') });
    (await fleet.map(`${UPPER}  r -> hold -> h`, ['a']).ended()).failed(1, 'max_consumers');
    assert.deepEqual(await fleet.nats.streams(), []);

    const run = fleet.drive(UPPER, ['--lines'], { stdin: 'open' });
    run.send('a\n');
    await run.line();
    const other = await fleet.nats.connect();
    t.after(() => other.close());
    await (await jetstreamManager(other)).streams.add({ name: 'other' });
    await jetstream(other).publish('other', Buffer.alloc(2e4));
    run.closeStdin('b\n');
    (await run.ended()).failed(1, 'insufficient resources', 'more file storage');
  });

  test('values, logs, failures and the list of open jobs fit a small max_payload', async (t) => {
    const fleet = await limited(t, 'max_streams: 1', { server: 'max_payload: 8KB' });
    await fleet.worker();
    await passes(fleet, [1e5, 2000, 2100]);
    const noisy = await fleet.map('l -> noisy -> r', ['€']).ended();
    noisy.failed(1, 'it says €€€');
    assert.deepEqual(await fleet.nats.streams(), []);

    const lines = ['*a', ...Array(3200).fill('b')];
    const crowded = fleet.map('l -> hold{retry=1} -> r', lines, ['-j', '3300']);
    await crowded.stderrShows('holding *a');
    while ((await fleet.nats.streams())[0] < 3200) await setTimeout(50);
    const listener = await fleet.nats.connect();
    t.after(() => listener.close());
    const heartbeats = listener.subscribe('capdag.F.*.beacon', { max: 1 });
    listener.publish('capdag.F.hello');
    await Promise.race([heartbeats[Symbol.asyncIterator]().next(), crowded.ended()]);
    crowded.signal('SIGTERM');
    assert.equal((await crowded.ended()).outcome, 'aborted', crowded.stderr);
  });

  test('too few subscriptions are named', async (t) => {
    const fleet = await Fleet.open(t, { nodes: ['r'], config: 'max_subscriptions: 2' });
    (await fleet.map(UPPER, ['a']).ended()).failed(1, 'max_subscriptions');
  });

  test('whatever is denied is named, by the driver and by the worker', async (t) => {
    const denials = {
      beacon: 'publish { deny: "capdag.F.*.beacon" }',
      replies: 'publish { deny: "_INBOX.>" }',
      inbox: 'subscribe { deny: "_INBOX.>" }',
      sweep: 'publish { deny: "$JS.API.STREAM.LIST" }',
      pull: 'publish { deny: "$JS.API.CONSUMER.MSG.NEXT.>" }',
      ack: 'publish { deny: "$JS.ACK.>" }',
    };
    const users = Object.entries(denials).map(
      ([user, rule]) => `{ user: ${user}, password: pw, permissions { ${rule} } }`,
    );
    const config = `authorization { users: [${users.join()}, { user: all, password: pw }] }`;
    const fleet = await Fleet.open(t, { nodes: ['r'], config });
    const logIn = (user: string) => fleet.deploy(`nats://${user}:pw@${fleet.nats.address}`);
    const drive = (user: string) => (logIn(user), fleet.map(UPPER, ['a']).ended());

    logIn('pull');
    const denied = await fleet.worker();
    const pull = 'denied permission to publish to $JS.API.CONSUMER.MSG.NEXT.';
    (await drive('all')).failed(1, 'cannot serve this run', pull);
    (await denied.ended()).failed(1, pull, 'let the user');

    logIn('ack');
    const worker = await fleet.worker();
    (await drive('beacon')).failed(1, 'denied permission to publish to capdag.F.', '.beacon');
    (await drive('replies')).failed(1, 'denied permission to publish to _INBOX.');
    (await drive('inbox')).failed(1, 'denied permission to subscribe to _INBOX.');
    logIn('sweep');
    const run = fleet.drive(UPPER, ['--lines'], { stdin: 'open' });
    run.send('a\n');
    (await worker.ended()).failed(1, 'denied permission to publish to $JS.ACK.');
    await run.stderrShows('streams may be left');
    run.closeStdin();
    (await run.ended()).gave('A\n');
  });
});
