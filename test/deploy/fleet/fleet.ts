import type { TestContext } from 'node:test';

import { Nats } from '../../support/nats.js';
import { Stage, type StartOptions } from '../../support/stage.js';

const CAPS = `
import { existsSync, watch } from 'node:fs';
import { dirname, join } from 'node:path';

const stage = dirname(process.env.CAPDAG_HOME);
const held = (text, signal) => new Promise((resolve, reject) => {
  const look = () => existsSync(join(stage, 'released ' + text)) && resolve(watcher.close());
  const watcher = watch(stage, { signal }, look);
  signal.addEventListener('abort', () => reject(console.log('dropped ' + text)));
  console.log('holding ' + text + ' at ' + process.env.WORKER + '.');
  look();
});

/** Holds the items that begin with a star, one at a time. */
export const hold = {
  concurrency: 1,
  run: (text, _, call) => text[0] === '*' ? held(text, call.signal).then(() => text + '!') : text + '!',
};
export const wait = { run: (text, _, call) => held(text, call.signal).then(() => text) };
export const hasty = { timeout: 1, run: (text, _, call) => held(text, call.signal) };
export const quick = { timeout: 1, run: (text) => text + '?' };
export const fragile = (text) => {
  if (text === 'crash') process.exit(7);
  if (text === 'bad') throw new Error('it is bad');
  return new Promise((resolve) => setImmediate(resolve, text));
};
export const wordy = { run: (text, _, call) => (call.log('warn', text.repeat(2e6)), text) };
export const swell = (text) => (console.log('swelling at ' + process.env.WORKER + '.'), text.repeat(2e7));
export const noisy = {
  run(text, _, call) {
    call.log('warn', '€'.repeat(1e4));
    console.log('£'.repeat(1e4));
    throw new Error('it says ' + text.repeat(1e4));
  },
};
export const chatty = {
  async run(text, _, call) {
    call.log('warn', 'careful with ' + text);
    call.progress(0.5);
    return call.peer('upper', text);
  },
};
`;

interface Setting {
  readonly nodes: readonly string[];
  /** Lines of `[options]`. */
  readonly options?: string;
  readonly flags?: string[];
  /** The server's configuration. */
  readonly config?: string;
}

/** A broker, a deploy file with the fleet F on it, and a module that only its workers load. */
export class Fleet extends Stage {
  readonly nats: Nats;
  private workers = 0;

  constructor(
    t: TestContext,
    private readonly setting: Setting,
  ) {
    super(t);
    this.nats = new Nats(t, setting.flags, setting.config);
    this.env.CAPDAG_SECRET = 'what all these hosts share';
    this.write({ 'caps.mjs': CAPS });
  }

  static async open(t: TestContext, setting: Setting) {
    const fleet = new Fleet(t, setting);
    await fleet.nats.start();
    fleet.deploy(`nats://${fleet.nats.address}`);
    return fleet;
  }

  deploy(broker: string, more = '') {
    const { nodes, options = '' } = this.setting;
    const group = `broker = "${broker}"\nnodes = ${JSON.stringify(nodes)}\n${more}`;
    this.write({ 'd.toml': `[options]\n${options}\n[groups.F]\n${group}` });
  }

  /** Workers are numbered from 0. */
  async worker(env: NodeJS.ProcessEnv = {}, caps = ['--module', 'caps.mjs']) {
    const args = ['serve', '--deploy', 'd.toml', '--group', 'F', ...caps];
    const worker = this.spawn(args, { env: { WORKER: String(this.workers++), ...env } });
    await worker.stderrShows('Serving');
    return worker;
  }

  drive(machine: string, args: string[] = [], options: StartOptions = {}) {
    return this.start(machine, ['--deploy', 'd.toml', ...args], options);
  }

  /** Maps the machine over these lines. */
  map(machine: string, lines: readonly string[], args: string[] = []) {
    return this.drive(machine, ['--lines', ...args], { stdin: { piped: lines.join('\n') } });
  }
}
