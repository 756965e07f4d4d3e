// What a feature costs a map: each figure is against the same job without it.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const LINES = 500_000;
const CAPS = `export const same = (text) => text;
export function* once(text) { yield text; }
let count = 0;
export const picky = { args: { every: 1 }, run: (text, { every }) => (++count % every ? text : JSON.parse(text)) };
export const tag = { args: { label: 'x' }, run: (text, { label }) => label + text };`;

function prepare(bench) {
  bench.writeLines('items.txt', LINES, (n) => `item ${n} of some ${n % 977} words`);
  bench.write('caps.mjs', CAPS);
  return (machine, more = '') =>
    `capdag run '[t -> lines -> l]${machine}' items.txt --module caps.mjs -q ${more}`;
}

export default {
  async 'features: policies and resume, over 500k lines'(bench) {
    const run = prepare(bench);
    const resumed = run('[l -> same -> s]', '--resume');
    const seconds = await bench.compare(
      {
        plain: run('[l -> same -> s]'),
        'retry=2': run('[l -> same{retry=2} -> s]'),
        'on_error=absent': run('[l -> same{on_error=absent} -> s]'),
        '--resume, first run': `rm -rf home/results; ${resumed}`,
        '--resume, again': resumed,
      },
      5,
    );
    const targets = {
      'retry=2': 1.5,
      'on_error=absent': 1.5,
      '--resume, first run': 6,
      '--resume, again': 6,
    };
    for (const [name, target] of Object.entries(targets)) {
      bench.atMost(`times as long with ${name}`, seconds[name] / seconds.plain, target);
    }
  },

  async 'features: an argument bound for each item, against a constant'(bench) {
    const run = prepare(bench);
    const tagged = (label) => `${run(`[l -> same -> s][(s, label=${label}) -> tag -> o]`)} | wc -l`;
    const { constant, bound } = await bench.compare(
      { constant: tagged('"x"'), bound: tagged('l') },
      5,
    );
    bench.atMost('times as long', bound / constant, 2);
  },

  async 'features: a generator for each line, against a function'(bench) {
    const run = prepare(bench);
    bench.write('caps.py', 'def py_same(text): return text\ndef py_once(text): yield text');
    const python = (cap) => run(`[l -> ${cap} -> s]`, '--module caps.py');
    const seconds = await bench.compare({
      function: run('[l -> same -> s]'),
      generator: run('[l -> once -> s]'),
      'Python function': python('py_same'),
      'Python generator': python('py_once'),
    });
    bench.atMost('times as long', seconds.generator / seconds.function, 2);
    bench.show(
      'times as long in Python',
      (seconds['Python generator'] / seconds['Python function']).toFixed(2),
    );
  },

  async 'features: a tenth of 500k lines fail, against none'(bench) {
    const run = prepare(bench);
    const failing = (every) =>
      `{ ${run(`[(l, every=${every}) -> picky{on_error=absent} -> p]`)} || [ $? = 3 ]; } > /dev/null 2>&1`;
    const { none, tenth } = await bench.compare({ none: failing(1e9), tenth: failing(10) });
    bench.show('times as long', (tenth / none).toFixed(2));
  },

  async 'features: a command on 30 items, with an argument of 20 MiB'(bench) {
    bench.writeLines('items.txt', 30, String);
    await bench.time('head -c 20M /dev/urandom > ref');
    bench.write(
      'capdag.toml',
      '[commands.use]\nrun = ["test", "-s", "{ref}"]\nargs = { ref = { type = "bytes" } }',
    );
    await bench.time(
      "capdag run '[l -> use -> u]' items.txt --lines --arg ref=@ref --resume -q > /dev/null; cat /proc/$$/io; :",
    );
    const io = readFileSync(join(bench.dir, 'stdout'), 'utf8');
    for (const [name, key] of [
      ['read', 'rchar'],
      ['written', 'wchar'],
    ]) {
      bench.atMost(
        `copies of it that are ${name}`,
        Number(io.match(`${key}: (\\d+)`)[1]) / (20 << 20),
        12,
      );
    }
  },

  async 'features: words for each line, against the whole text'(bench) {
    prepare(bench);
    const lines = {
      whole: "capdag run '[t -> words -> w]' items.txt -q",
      each: "capdag run '[t -> lines -> l][l -> words -> w]' items.txt -q",
    };
    const { whole, each } = await bench.compare(lines, 5);
    bench.atMost('times as long', each / whole, 2);
  },
};
