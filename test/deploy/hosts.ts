import type { Running } from '../support/running.js';
import { Stage, type StartOptions } from '../support/stage.js';
import { freePort } from './relay.js';

export const SECRET = 'a secret of enough length';
export const KEYED = { env: { CAPDAG_SECRET: SECRET } };

interface Entry {
  readonly nodes?: readonly string[];
  readonly port?: number;
  readonly [key: string]: unknown;
}

/** A stage with groups on loopback. */
export class Hosts extends Stage {
  readonly ports: Record<string, number> = {};

  /** Writes a deploy file. A group keeps its port, unless another is given. */
  async deploy(groups: Record<string, Entry>, options = '', name = 'd.toml') {
    let text = `[options]\n${options}\n`;
    for (const [group, { port, ...rest }] of Object.entries(groups)) {
      const endpoint = `127.0.0.1:${port ?? (this.ports[group] ??= await freePort())}`;
      const keys = Object.entries({ endpoint, ...rest }).map(
        ([key, value]) => `${key} = ${JSON.stringify(value)}\n`,
      );
      text += `[groups.${group}]\n${keys.join('')}`;
    }
    this.write({ [name]: text });
  }

  /** Starts a group of `d.toml`, which knows its own name as `$HOST`. */
  async serve(group: string, ...flags: string[]): Promise<Running> {
    const env = { ...KEYED.env, HOST: group };
    const server = this.spawn(['serve', '--deploy', 'd.toml', '--group', group, ...flags], { env });
    await server.stderrShows('Serving');
    return server;
  }

  drive(machine: string, args: string[] = [], options: StartOptions = {}) {
    return this.start(machine, ['--deploy', 'd.toml', ...args], { ...KEYED, ...options });
  }
}

export const numbered = (count: number, word = 'item', from = 0) =>
  Array.from({ length: count }, (_, at) => `${word} ${from + at}\n`).join('');
