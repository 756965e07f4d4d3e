// Each figure is a ratio of whole processes, timed in turn, whose outputs agree.

const SHOUT = "capdag run '[l -> shout -> s]' items.txt --lines --module caps.mjs --workers 2 -q";

function writeItems(bench, count) {
  bench.writeLines('items.txt', count, (n) => `item number ${n}`);
  bench.write('caps.mjs', 'export const shout = (text) => text.toUpperCase();');
}

const SPIN = `export function spin(text) {
  let state = 1;
  for (let left = Number(text); left > 0; left--) state = (Math.imul(state, 1103515245) + 12345) | 0;
  return String(state);
}`;

async function scales(bench, count, cost) {
  bench.writeLines('costs.txt', count, cost);
  bench.write('caps.mjs', SPIN);
  const run = "capdag run '[n -> spin -> s]' costs.txt --lines --module caps.mjs -q --workers";
  const { one, two } = await bench.compare({ one: `${run} 1`, two: `${run} 2` });
  bench.atLeast('two workers against one', one / two, 1.8);
}

export default {
  async 'map: a trivial function over 1M lines, 2 workers'(bench) {
    writeItems(bench, 1e6);
    const seconds = await bench.compare({
      capdag: SHOUT,
      imap: 'python3 $PEERS/pool.py items.txt 1',
      'imap in chunks of 32': 'python3 $PEERS/pool.py items.txt 32',
      tolquane: 'python3 $PEERS/tolquane_flows.py farm items.txt',
      piscina: 'node $PEERS/piscina.js items.txt',
    });
    const targets = { imap: 8, tolquane: 5, piscina: 5, 'imap in chunks of 32': 1 };
    for (const [peer, target] of Object.entries(targets)) {
      bench.atLeast(`times the rate of ${peer}`, seconds[peer] / seconds.capdag, target);
    }
  },

  async 'plain map: the same over 100k lines, extensions off'(bench) {
    writeItems(bench, 1e5);
    const { capdag, imap } = await bench.compare({
      capdag: `CAPDAG_EXTENSIONS=off ${SHOUT}`,
      imap: 'python3 $PEERS/pool.py items.txt 1',
    });
    bench.atLeast('times the rate of imap', imap / capdag, 1);
  },

  async 'log: lines, grep, replace and upper over 2M lines, a quarter of which match'(bench) {
    const levels = ['INFO', 'DEBUG', 'ERROR', 'INFO'];
    const line = (n) =>
      `2026-03-14T09:${10 + (n % 50)}:07 ${levels[n % 4]} request ${n} took ${n % 977} ms`;
    bench.writeLines('app.log', 2e6, line);
    bench.write(
      'm.machine',
      `log -> lines -> l
       (l, pattern="ERROR") -> grep -> g
       (g, pattern="[0-9]+", with="N") -> replace -> r
       r -> upper -> u`,
    );
    const { capdag, pipe, tolquane } = await bench.compare({
      capdag: 'capdag run m.machine app.log -q',
      pipe: "grep ERROR app.log | sed -E 's/[0-9]+/N/g' | tr a-z A-Z",
      tolquane: 'python3 $PEERS/tolquane_flows.py log app.log',
    });
    bench.atLeast('times the speed of grep, sed and tr', pipe / capdag, 0.5);
    bench.atLeast("times the speed of Tolquane's threads", tolquane / capdag, 4);
  },

  async 'bulk: 1 GiB through one cartridge'(bench) {
    await bench.time('head -c 1G /dev/urandom > bulk');
    bench.write(
      'caps.mjs',
      `const bytes = { type: 'bytes', streaming: true };
       export const pass = { in: bytes, out: bytes, start: (_, { emit }) => ({ item: emit }) };`,
    );
    const { capdag, cats } = await bench.compare({
      capdag: "capdag run '[b -> pass -> p]' bulk --module caps.mjs -q | cksum",
      cats: 'cat bulk | cat | cksum',
    });
    bench.atLeast('times the speed of cat into cat', cats / capdag, 0.35);
  },

  async 'command: tr for each of 2,000 items'(bench) {
    writeItems(bench, 2000);
    bench.write('capdag.toml', '[commands.up]\nrun = ["tr", "a-z", "A-Z"]');
    const { capdag, ...peers } = await bench.compare({
      capdag: "capdag run '[l -> up -> u]' items.txt --lines -q",
      'parallel --pipe': 'parallel --will-cite -k --pipe -N1 tr a-z A-Z < items.txt',
      'parallel with echo': "parallel --will-cite -k 'echo {} | tr a-z A-Z' < items.txt",
    });
    const best = Math.min(...Object.values(peers));
    bench.atLeast('times the best rate of GNU parallel', best / capdag, 2);
  },

  'workers: a function that computes': (bench) => scales(bench, 1000, () => 6e6),
  'workers: costs that vary 100-fold': (bench) =>
    scales(bench, 1000, (n) => (n % 10 === 3 ? 5e7 : 5e5)),

  async 'start-up: one bundled step on a tiny input'(bench) {
    const lines = {
      capdag: "capdag run '[a -> upper -> b]' --input a= -q",
      node: 'node -e 0',
    };
    const { capdag, node } = await bench.compare(lines, 31);
    bench.atMost('times as long as node -e 0', capdag / node, 3);
  },

  async 'planning: 5,000 steps against 500'(bench) {
    const lines = {};
    for (const steps of [500, 5000]) {
      const wirings = Array.from({ length: steps }, (_, n) => `n${n >> 1} -> upper -> n${n + 1}`);
      bench.write(`${steps}.machine`, wirings.join('\n'));
      lines[`${steps} steps`] = `capdag check ${steps}.machine > /dev/null`;
    }
    const seconds = await bench.compare(lines, 5);
    bench.atMost('times as long', seconds['5000 steps'] / seconds['500 steps'], 15);
  },
};
