// Memory and latency. Peak memory is read from Linux's /proc.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';

function family(pid) {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').split(' ').filter(Boolean),
    );
    return [pid, ...children.flatMap(family)];
  } catch {
    return [];
  }
}

/** The high-water mark of each process that the line starts, in MB. */
async function peaks(bench, line) {
  const marks = new Map();
  let sampler;
  const sample = (root) => {
    for (const pid of family(root)) {
      try {
        const [, kb] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
        marks.set(pid, kb / 1000);
      } catch {
        // It has just ended.
      }
    }
  };
  await bench.time(line, ({ pid }) => (sampler = setInterval(sample, 20, pid)));
  clearInterval(sampler);
  const all = [...marks.values()];
  return { total: all.reduce((a, b) => a + b), largest: Math.max(...all) };
}

async function staysFlat(bench, size, lineFor) {
  const small = await peaks(bench, lineFor(size / 10));
  const large = await peaks(bench, lineFor(size));
  bench.show('MB in all, at a tenth and at the whole', `${small.total | 0}, ${large.total | 0}`);
  bench.atMost('peak at ten times the input, as a ratio', large.total / small.total, 1.2);
  bench.atMost('largest process, MB', large.largest, 250);
}

const overLines = (machine) => (bench) => {
  bench.write('m.machine', `log -> lines -> l\n${machine}`);
  const lines = (count) => `seq -f 'line %.0f of a log that goes on and on' ${count}`;
  return staysFlat(bench, 5e6, (count) => `${lines(count)} | capdag run m.machine -q`);
};

export default {
  'memory: 5M lines through a chain': overLines('(l, pattern="line") -> grep -> g'),
  'memory: 5M lines through a map': overLines('l -> upper -> u'),
  'memory: 5M lines through a fan-out': overLines(
    '(l, pattern="1") -> grep -> g\nl -> count -> n\n(input=g, input=n) -> collect -> all',
  ),

  'memory: a 2 GB value across a boundary'(bench) {
    bench.write('m.machine', 'bytes -> sha256{retry=1} -> digest');
    return staysFlat(bench, 2e9, (size) => `head -c ${size} /dev/zero | capdag run m.machine -q`);
  },

  async 'intake with one item stalled'(bench) {
    const stall = "(text) => text === 'stall' ? new Promise((end) => setTimeout(end, 6e4)) : text";
    bench.write('caps.mjs', `export const pass = ${stall};`);
    const run = bench.start("exec capdag run '[l -> pass -> p]' --lines --module caps.mjs -q");
    const block = Buffer.from('a line of a log that goes on and on\n'.repeat(2000));
    let taken = 0;
    const feed = () => run.stdin.write(block, (error) => error || feed((taken += block.length)));
    run.stdin.on('error', () => {}).write(`${block}stall\n`, feed);
    run.stdout.resume();
    await setTimeout(3000);
    const before = taken;
    await setTimeout(3000);
    bench.show('MB taken in before it came to rest', (before / 1e6).toFixed(1));
    bench.atMost('bytes taken in over the next 3 s', taken - before, 0);
    run.kill('SIGKILL');
  },

  async 'latency: a line through three warm steps'(bench) {
    bench.write('m.machine', 'log -> lines -> l\n(l, pattern=".") -> grep -> g\ng -> upper -> u');
    const delays = {};
    const lines = { capdag: 'capdag run m.machine -q', peer: 'cat | cat | cat' };
    for (const [name, line] of Object.entries(lines)) {
      const run = bench.start(line);
      const answers = createInterface({ input: run.stdout })[Symbol.asyncIterator]();
      const times = [];
      for (let n = 0; n < 2200; n++) {
        const sent = performance.now();
        run.stdin.write(`line ${n}\n`);
        await answers.next();
        times.push(performance.now() - sent);
        await setTimeout(1);
      }
      run.stdin.end();
      await once(run, 'exit');
      delays[name] = times.slice(200).sort((a, b) => a - b)[1980];
    }
    bench.show('three cats, ms at the 99th percentile', delays.peer.toFixed(2));
    bench.atMost('capdag, ms at the 99th percentile', delays.capdag, 10);
  },
};
