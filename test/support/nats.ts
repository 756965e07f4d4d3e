import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';

import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';

import { SERVER_PATH } from './needs.js';

/** A real NATS server on a loopback port, with a scratch store. */
export class Nats {
  /** The server picks one when it first starts. */
  port = -1;
  private readonly store = mkdtempSync(join(tmpdir(), 'capdag-nats-'));
  private child: ChildProcess | undefined;

  constructor(
    t: TestContext,
    private readonly flags = ['-js'],
    /** The text of its configuration file. */
    private readonly config = '',
  ) {
    t.after(() => this.kill().then(() => this.wipe()));
  }

  get address() {
    return `127.0.0.1:${this.port}`;
  }

  async start() {
    const args = ['-a', '127.0.0.1', '-p', String(this.port), '-sd', this.store, ...this.flags];
    if (this.config) {
      const file = join(this.store, 'server.conf');
      writeFileSync(file, this.config);
      args.push('-c', file);
    }
    const child = spawn('nats-server', args, {
      env: { PATH: SERVER_PATH },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.child = child;
    let log = '';
    await new Promise((resolve, reject) => {
      child.on('close', () => reject(new Error(log)));
      child.stderr.on('data', (bytes) => (log += bytes).includes('Server is ready') && resolve(0));
    });
    this.port = Number(/client connections on 127.0.0.1:(\d+)/.exec(log)![1]);
    return this;
  }

  async kill() {
    if (this.child?.kill('SIGKILL')) await once(this.child, 'close');
  }

  wipe() {
    rmSync(this.store, { recursive: true, force: true });
  }

  connect() {
    return connect({ servers: this.address, reconnect: false });
  }

  /** How many messages each of its streams holds. */
  async streams() {
    const connection = await this.connect();
    const all = await (await jetstreamManager(connection)).streams.list().next();
    await connection.close();
    return all.map(({ state }) => state.messages);
  }
}
