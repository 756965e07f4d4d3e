import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import type { TestContext } from 'node:test';

export async function listening(t: TestContext, server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => void server.close());
  return (server.address() as AddressInfo).port;
}

const [FIRST_PORT, PORTS] = [12_000, 10_000];

async function bound(port: number) {
  const server = createServer().listen(port, '127.0.0.1').unref();
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}

/**
 * A port that stays free until it is used. It lies below those that the system hands out, and other
 * test processes pass over it for as long as this one holds its twin.
 */
export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORTS);
    const server = (await bound(port + PORTS)) && (await bound(port));
    if (server) return once(server.close(), 'close').then(() => port);
  }
}

/** Stands between two ends on loopback, and fails on request. */
export class Relay {
  port = 0;
  connections = 0;
  readonly heard: Buffer[] = [];
  /** While it is set, bytes vanish and nothing is closed. */
  isDeaf = false;
  /** Each connection is cut in the middle of whatever passes this many bytes. */
  budget = () => Infinity;
  private readonly sockets = new Set<Socket>();

  static async to(t: TestContext, target: number) {
    const relay = new Relay();
    relay.port = await listening(
      t,
      createServer((near) => relay.join(near, target)),
    );
    t.after(() => relay.cut());
    return relay;
  }

  cut() {
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
  }

  private join(near: Socket, target: number) {
    const far = connect(target, '127.0.0.1');
    let left = this.budget();
    this.connections++;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.sockets.add(from);
      from.setNoDelay().on('error', () => {});
      from.on('close', () => this.isDeaf || to.end());
      from.on('data', (bytes: Buffer) => {
        if (this.heard.length < 1000) this.heard.push(bytes);
        if (this.isDeaf) return;
        to.write(bytes.subarray(0, Math.max(0, left)));
        if ((left -= bytes.length) < 0) for (const socket of [near, far]) socket.destroy();
      });
    }
  }
}
