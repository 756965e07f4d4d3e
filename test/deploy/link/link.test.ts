import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as tls from 'node:tls';
import { test } from 'node:test';

import { Failure } from '../../../src/events/failure.js';
import { WINDOW_BYTES } from '../../../src/deploy/link/channel.js';
import { dialLink } from '../../../src/deploy/link/dial.js';
import { keyedServer } from '../../../src/deploy/link/keyed-tls.js';
import { LinkClock } from '../../../src/deploy/link/link-clock.js';
import { LinkListener } from '../../../src/deploy/link/listener.js';
import { systemClock } from '../../../src/async/clock.js';
import { Scope } from '../../../src/async/scope.js';
import { deferred } from '../../../src/async/waiting.js';
import { VirtualClock } from '../../simulation/clock.js';
import { Random } from '../../simulation/random.js';
import { needs } from '../../support/needs.js';
import { freePort, listening, Relay } from '../relay.js';

const key = randomBytes(32);
const host = '127.0.0.1';

function dial(port, changes = {}) {
  const terms = { peer: 'the far end', clock: systemClock, connectMs: 30_000, reconnectMs: 30_000 };
  return dialLink({ ...terms, address: { host, port }, key, ...changes }, new Scope());
}

function listen(port, onLink, reconnectMs = 30_000) {
  const names = { title: 'the far end', peerOf: () => 'the near end' };
  return LinkListener.open({
    ...names,
    address: { host, port },
    key,
    clock: systemClock,
    reconnectMs,
    onLink,
  });
}

async function pair(t, reconnectMs = 30_000, setUp = (_: Relay) => {}) {
  const [port, accepted] = [await freePort(), deferred()];
  const listener = await listen(port, accepted.resolve, reconnectMs);
  // Before the relay's own, so that a BYE still gets through.
  t.after(async () => {
    await Promise.all([near.close(), far.close()]);
    await listener.close();
  });
  const relay = await Relay.to(t, port);
  setUp(relay);
  const near = await dial(relay.port, { reconnectMs });
  const far = await accepted.promise;
  return { near, far, relay, listener, port };
}

test('cuts at any byte lose, repeat and reorder nothing, on any channel, either way', async (t) => {
  const chance = new Random(7);
  const { near, far, relay } = await pair(t, 30_000, (relay) => {
    relay.budget = () => Math.floor(chance.next() * 400_000);
  });
  far.onChannel = (channel, header) => {
    channel.onData = (bytes) => channel.write(bytes);
    channel.onNote = (note) => channel.close([header, note]);
  };
  const echoes = [0, 1, 2].map(async (header) => {
    const [channel, sent, echoed] = [near.open(header), [], []];
    channel.onData = (bytes) => echoed.push(bytes);
    for (let count = 0; count < 100; count++) {
      sent.push(randomBytes(Math.floor(chance.next() * 10_000)));
      channel.write(sent.at(-1));
      await new Promise(setImmediate);
    }
    channel.sendNote('EOS');
    assert.deepEqual(await channel.ended, { payload: [header, 'EOS'] });
    assert.ok(Buffer.concat(echoed).equals(Buffer.concat(sent)));
  });
  await Promise.all(echoes);
  assert.ok(relay.connections > 5, `only ${relay.connections} connections`);
});

test('a channel that is held stops its writer after a window, and holds up no other', async (t) => {
  const { near, far } = await pair(t);
  const held = deferred();
  far.onChannel = (channel, header) => {
    if (header === 'other') return channel.close('served');
    channel.hold(true);
    held.resolve(channel);
  };
  const [channel, piece] = [near.open('held'), Buffer.alloc(1 << 16)];
  let [written, isDrained] = [piece.length, false];
  const drained = deferred();
  channel.onDrain = () => drained.resolve(void (isDrained = true));
  while (channel.write(piece)) written += piece.length;
  assert.equal(written, WINDOW_BYTES);
  assert.deepEqual(await near.open('other').ended, { payload: 'served' });
  assert.equal(isDrained, false);
  (await held.promise).hold(false);
  await drained.promise;
});

test('keep-alives find a silent peer, which both ends then give up', async (t) => {
  const { near, far, relay } = await pair(t, 200);
  relay.isDeaf = true;
  const endings = await Promise.all([near.open(0).ended, far.ended]);
  for (const [at, name] of ['far', 'near'].entries()) {
    const { kind, class: blame, message } = endings[at].failure;
    assert.deepEqual([kind, blame], ['PeerLost', 'environment']);
    assert.match(message, new RegExp(`the ${name} end was lost`));
  }
});

test('a closing payload outlives a dropped connection, and a failure says why', async (t) => {
  const first = await pair(t);
  first.relay.cut();
  await first.near.close({ exit: 3 });
  assert.deepEqual(await first.far.ended, { payload: { exit: 3 } });

  const { near, far } = await pair(t);
  await far.fail(new Failure({ kind: 'IoError', message: 'its disk is full' }));
  const { kind, message } = (await near.ended).failure;
  assert.deepEqual([kind, message], ['PeerFailed', 'the far end failed: its disk is full']);
});

test('a listener that closes at once still answers a BYE', async () => {
  const [port, accepted] = [await freePort(), deferred()];
  const listener = await listen(port, accepted.resolve);
  // With no timers, only that answer ends the wait for it.
  const near = await dial(port, { clock: { ...systemClock, after: () => () => {} } });
  const far = await accepted.promise;
  // So much that the answer has to queue.
  far.onChannel = (channel) => channel.write(Buffer.alloc(1 << 23));
  const channel = near.open({});
  await new Promise((resolve) => (channel.onData = resolve));
  await Promise.all([near.close(), far.ended.then(() => listener.close())]);
  assert.deepEqual(near.ending, {});
});

test('a listener that has restarted is lost at once, and not resumed from the start', async (t) => {
  const { near, listener, port } = await pair(t, 600_000);
  await listener.close();
  const again = await listen(port, () => assert.fail('it was taken for a new link'));
  t.after(() => again.close());
  assert.match((await near.ended).failure.message, /restarted/);
});

test('a port that is taken, and a peer that never comes, are PeerLost', async (t) => {
  const { port } = await pair(t);
  await assert.rejects(listen(port, assert.fail), { kind: 'PeerLost', message: /EADDRINUSE/ });
  await assert.rejects(dial(await freePort(), { connectMs: 200 }), { kind: 'PeerLost' });
});

function certificate() {
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test';
  const pem = execFileSync('openssl', [...request.split(' '), '-keyout', '-'], { stdio: 'pipe' });
  return { key: pem, cert: pem };
}

test(
  'a dialler says nothing to a server with a certificate, trusted or not',
  needs('openssl'),
  async (t) => {
    const heard = [];
    const server = tls.createServer(certificate(), (socket) => {
      socket.on('data', (bytes) => heard.push(bytes)).on('error', () => {});
    });
    const port = await listening(t, server);
    await assert.rejects(dial(port), {
      kind: 'SecretRefused',
      message: /did not prove the secret/,
    });
    process.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';
    t.after(() => delete process.env.NODE_TLS_REJECT_UNAUTHORIZED);
    await assert.rejects(dial(port), ({ cause }) => cause.code === 'NO_KEY');
    assert.deepEqual(heard, []);
  },
);

test(
  'a server drops a client without the key, even if their handshake succeeds',
  needs('openssl'),
  async (t) => {
    const accepted = [];
    const server = keyedServer(key, (socket) => accepted.push(socket));
    const options = { host, port: await listening(t, server), rejectUnauthorized: false };
    await assert.rejects(once(tls.connect(options), 'secureConnect'), /handshake failure/);

    server.setSecureContext(certificate());
    const client = tls.connect(options).on('error', () => {});
    const [[socket]] = await Promise.all([
      once(server, 'secureConnection'),
      once(client, 'secureConnect'),
    ]);
    assert.deepEqual([socket.destroyed, accepted], [true, []]);
    client.destroy();
  },
);

test("a link's clock does not count an outage", async () => {
  const real = new VirtualClock(new Random(1));
  const clock = new LinkClock(real, 500);
  const fired = [];
  clock.after(2000, () => fired.push('kept'));
  clock.after(1000, () => fired.push('called off'))();
  const hearFor = async (ms) => {
    for (let left = ms; left > 0; left -= 250) await real.advance(250).then(() => clock.heard());
  };
  await hearFor(1000);
  await real.advance(60_000);
  await hearFor(500);
  assert.deepEqual(fired, []);
  await hearFor(500);
  assert.deepEqual(fired, ['kept']);
});
