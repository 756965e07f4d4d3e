import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { test } from 'node:test';

import { dialLink } from '../../../src/deploy/link/dial.js';
import { LINK_VERSION } from '../../../src/deploy/link/handshake.js';
import { connectKeyed } from '../../../src/deploy/link/keyed-tls.js';
import { RecordKind, FramedSocket, jsonBytes } from '../../../src/deploy/link/framed-socket.js';
import { keyFrom } from '../../../src/deploy/secret.js';
import { systemClock } from '../../../src/async/clock.js';
import { Scope } from '../../../src/async/scope.js';
import { Hosts, SECRET } from '../hosts.js';

const closed = (socket) =>
  new Promise((resolve) =>
    socket
      .on('error', () => {})
      .on('close', resolve)
      .resume(),
  );

test('whatever comes to its port, a group runs nothing and stays up', async (t) => {
  const hosts = new Hosts(t);
  hosts.write({ 'there.toml': '[commands.mark]\nrun = ["tee", "-a", "marks"]' });
  await hosts.deploy({ B: { nodes: ['far'] } });
  const server = await hosts.serve('B', '--config', 'there.toml');
  const [address, key] = [{ host: '127.0.0.1', port: hosts.ports.B }, await keyFrom(SECRET)];
  const drive = (text, options = {}) =>
    hosts.drive('doc -> mark -> far', ['--input', `doc=${text}`], options).ended();

  const silent = connect(address);
  const silenced = closed(silent);
  await once(silent, 'connect');
  await closed(connect(address).end('GET / HTTP/1.0\r\n\r\n'));
  const wrong = await drive('wrong', { env: { CAPDAG_SECRET: 'another secret, as long' } });
  wrong.failed(1, 'refused the secret');
  await server.stderrShows('another secret was refused');

  const hello = {
    version: LINK_VERSION,
    id: 'x',
    resumes: false,
    attempt: 0,
    received: 0,
    greeting: {},
  };
  const oversized = Buffer.from([0xff, 0xff, 0xff, 0xff, RecordKind.BATCH]);
  for (const [first, bytes] of [
    [undefined, oversized],
    [hello, oversized],
    [{ ...hello, id: 'y' }, Buffer.from([0, 0, 0, 1, RecordKind.BATCH, 0])],
    [{ ...hello, version: 0 }, Buffer.alloc(0)],
  ] as const) {
    const socket = connectKeyed(address, key, () => {
      if (first) new FramedSocket(socket).send(RecordKind.HELLO, jsonBytes(first));
      socket.write(bytes);
    });
    await closed(socket);
  }

  const terms = { peer: 'it', clock: systemClock, connectMs: 30_000, reconnectMs: 30_000 };
  const link = await dialLink(
    { ...terms, address, key, greeting: { purpose: 'run' } },
    new Scope(),
  );
  for (const header of [
    { ask: 'launch', cartridge: 'there.toml' },
    { ask: 'launch', cartridge: 99 },
    null,
  ]) {
    assert.ok((await link.open(header).ended).payload.reason.message);
  }
  await link.close();

  (await drive('right')).gave('right');
  assert.equal(hosts.read('marks'), 'right');
  await silenced;
  assert.equal(server.code, undefined);
});
