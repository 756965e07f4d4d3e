// Groups on loopback. BENCH_SCALE shrinks the inputs.
import { randomBytes } from 'node:crypto';

import { freePorts } from '../ports.js';
import { Servers } from '../servers.js';

const SCALE = Number(process.env.BENCH_SCALE ?? 1);
const BATCHES = [32, 256, 1024, 4096, 16384];
const [HOSTS, ITEM_MS] = [8, 50];

function writeGroups(bench, ports) {
  const table = (port, at) => `[groups.G${at}]\nendpoint = "127.0.0.1:${port}"\nnodes = ["s"]\n`;
  bench.write('deploy.toml', ports.map(table).join(''));
  bench.env.CAPDAG_SECRET = randomBytes(16).toString('hex');
}

/** Its time includes starting the group, as the peer's does. */
const launch = (cap) =>
  `capdag launch '[l -> ${cap} -> s]' items.txt --lines --module caps.mjs --deploy deploy.toml -q`;

export default {
  async 'groups: 1M small items to a group and back'(bench) {
    const [port, near, far] = await freePorts(3);
    writeGroups(bench, [port]);
    bench.writeLines('items.txt', 1e6 * SCALE, (n) => `item number ${n}`);
    bench.write(
      'caps.mjs',
      `export const shout = (text) => text.toUpperCase();
       const texts = { sequence: true, streaming: true };
       const start = (_, { emit }) => ({ item: (text) => emit(shout(text)) });
       export const stream = { in: texts, out: texts, start };`,
    );
    const peer = (batch, group) =>
      `python3 $PEERS/tolquane_tcp.py items.txt ${batch} ${group} ${near} ${far}`;
    const peers = BATCHES.map((batch) => [
      `tolquane in batches of ${batch}`,
      `${peer(batch, 'far')} & ${peer(batch, 'near')} && wait $!`,
    ]);
    const lines = {
      streamed: launch('stream'),
      mapped: launch('shout'),
      ...Object.fromEntries(peers),
    };
    const { streamed, mapped, ...others } = await bench.compare(lines);
    const best = Math.min(...Object.values(others));
    bench.atLeast("streamed: times the best rate of Tolquane's TCP pipeline", best / streamed, 3);
    bench.atLeast('mapped: the same', best / mapped, 3);
  },

  async 'groups: eight hosts, each of which takes 50 ms an item'(bench) {
    const count = 4800 * SCALE;
    writeGroups(bench, await freePorts(HOSTS));
    bench.writeLines('items.txt', count, String);
    bench.write(
      'caps.mjs',
      `import { setTimeout } from 'node:timers/promises';
       export const work = { concurrency: 1, run: (text) => setTimeout(${ITEM_MS}, text) };`,
    );
    const servers = new Servers(bench);
    const serve = (_, at) =>
      servers.ready(
        `capdag serve --deploy deploy.toml --group G${at} --module caps.mjs`,
        /Serving/,
      );
    try {
      await Promise.all(Array.from({ length: HOSTS }, serve));
      const { groups } = await bench.compare({
        groups:
          "capdag run '[l -> work -> s]' items.txt --lines --deploy deploy.toml -q | cmp - items.txt",
      });
      const ideal = (count * ITEM_MS) / HOSTS / 1000;
      bench.atLeast('share of ideal scaling, start-up included', ideal / groups, 0.9);
    } finally {
      await servers.close();
    }
  },
};
