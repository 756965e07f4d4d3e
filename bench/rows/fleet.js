// A fleet on loopback, with a NATS server of its own. Each host is a `serve` with one slot.
import { Servers } from '../servers.js';

const HOSTS = 8;
const ITEM_MS = 50;
const ITEMS = 4800 * Number(process.env.BENCH_SCALE ?? 1);

export default {
  async 'fleet: eight hosts, each of which takes 50 ms an item'(bench) {
    const servers = new Servers(bench);
    bench.env.PATH += ':/usr/sbin';
    bench.env.CAPDAG_SECRET = 'a secret for the bench alone';
    try {
      const server = 'nats-server -js -a 127.0.0.1 -p -1 -sd store';
      const log = await servers.ready(server, /Server is ready/);
      const [, address] = /client connections on (\S+)/.exec(log);
      bench.write('d.toml', `[groups.F]\nbroker = "nats://${address}"\nnodes = ["work"]`);
      const run = `(text) => new Promise((done) => setTimeout(done, ${ITEM_MS}, text))`;
      bench.write('caps.mjs', `export const work = { concurrency: 1, run: ${run} };`);
      bench.writeLines('items.txt', ITEMS, (n) => `item ${n}`);
      const serve = 'capdag serve --deploy d.toml --group F --module caps.mjs';
      await Promise.all(Array.from({ length: HOSTS }, () => servers.ready(serve, /Serving/)));
      const { fleet } = await bench.compare({
        fleet:
          "capdag run '[l -> work -> w]' items.txt --lines --deploy d.toml -q | cmp - items.txt",
      });
      const ideal = (ITEMS * ITEM_MS) / HOSTS / 1000;
      bench.atLeast('share of ideal scaling, start-up included', ideal / fleet, 0.9);
    } finally {
      await servers.close();
    }
  },
};
