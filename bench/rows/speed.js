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
  async 'plain map: a trivial function over 100k lines, with extensions off and on'(bench) {
    writeItems(bench, 1e5);
    const { off, on } = await bench.compare({ off: `CAPDAG_EXTENSIONS=off ${SHOUT}`, on: SHOUT });
    bench.show('times as long', (off / on).toFixed(1));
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
