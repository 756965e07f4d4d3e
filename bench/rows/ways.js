// Each feature through each way in, on a small and a large input, against the same job on a file.
import { randomBytes } from 'node:crypto';

import { Data } from '../data.js';
import { freePorts } from '../ports.js';
import { ROOT } from '../workbench.js';

const SIZES = { small: 20, large: 500_000 };
const CONFIG = `modules = ["caps.mjs", "caps.py"]
[commands.capitals]
run = ["tr", "a-z", "A-Z"]`;
const LINES = 't -> lines -> l';
const ROWS = 't -> csv-rows -> r';

/** By name: the kind of data, the machine, and what else there is to say. */
const FEATURES = {
  'a function': ['text', 'l -> shout -> s', { flag: '--lines' }],
  'a Python function': ['text', 'l -> whisper -> s', { flag: '--lines' }],
  'a command': ['log', 't -> capitals -> c', { each: 'tr a-z A-Z' }],
  'upper on the whole': ['text', 't -> upper -> u'],
  'upper on each line': ['text', 'l -> upper -> u', { flag: '--lines' }],
  'grep and replace': [
    'log',
    `${LINES}  (l, pattern="WARN|ERROR") -> grep -> g  (g, pattern="[0-9]+", with="N") -> replace -> r`,
  ],
  'words and tally': ['text', 't -> words -> w  w -> tally -> n'],
  'sort and join': ['text', `${LINES}  l -> sort -> s  (s, sep=",") -> join -> j`],
  'batch and count': ['text', `${LINES}  (l, n=100) -> batch -> b  b -> count -> n`],
  'gzip and sha256': ['log', 't -> gzip -> z  z -> gunzip -> x  x -> sha256 -> s'],
  'set and to-csv': ['csv', `${ROWS}  (r, field="k", value="v") -> set -> s  s -> to-csv -> c`],
  'sort by a field': ['csv', `${ROWS}  (r, by="amount") -> sort -> s  (s, n=9) -> take -> f`],
  'where and group': [
    'jsonLines',
    't -> json-rows -> r  (r, field="note", matches="^e") -> where -> w  (w, by="city", mean="amount") -> group -> g',
  ],
  sql: ['csv', `${ROWS}  (r, query="select count(distinct city) n from input") -> sql -> s`],
};

const row =
  ([kind, machine, { flag = '', each } = {}]) =>
  async (bench) => {
    const [port] = await freePorts(1);
    const nodes = [...machine.matchAll(/-> [\w-]+ -> (\w+)/g)].map(([, node]) => node);
    bench.write('m.machine', machine);
    bench.write('capdag.toml', CONFIG);
    bench.write('caps.mjs', 'export const shout = (text) => text.toUpperCase();');
    bench.write('caps.py', 'def whisper(text): return text.lower()');
    bench.write(
      'deploy.toml',
      `[groups.G]\nendpoint = "127.0.0.1:${port}"\nnodes = ${JSON.stringify(nodes)}\n`,
    );
    bench.env.CAPDAG_SECRET = randomBytes(16).toString('hex');
    const run = `capdag run m.machine -q ${flag}`;
    for (const [size, count] of Object.entries(SIZES)) {
      new Data(bench)[kind]('in.txt', count);
      const { file, ...others } = await bench.medians({
        file: `${run} in.txt`,
        redirect: `${run} < in.txt`,
        pipe: `cat in.txt | ${run}`,
        library: `node ${ROOT}bench/library.mjs m.machine in.txt ${flag}`,
        group: `capdag launch m.machine in.txt -q ${flag} --deploy deploy.toml`,
        ...(each && { each: `capdag each -q in.txt -- sh -c '${each} < "$0"' {}` }),
      });
      const ratios = Object.entries(others).map(([way, s]) => `${way} ${(s / file).toFixed(1)}`);
      bench.show(`${size}: ${file.toFixed(2)} s from a file; times as long:`, ratios.join(', '));
    }
  };

export default Object.fromEntries(
  Object.entries(FEATURES).map(([name, feature]) => [`ways in: ${name}`, row(feature)]),
);
