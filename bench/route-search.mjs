// Times one search of `run --to` among 5,000 caps. Its argument names the graph.

import { parseCap } from '../src/caps/definition.js';
import { parseType } from '../src/caps/shorthand.js';
import { findRoutes } from '../src/plan/route/search.js';

/** The types that cap `n` takes and gives, and the goals from `t0`. */
const GRAPHS = {
  dense: [(n) => [`t${n % 71}`, `t${Math.floor(n / 71)}`], ['t69', 't70']],
  layers: [(n) => [`t${n % 50}`, `t${(n % 50) + 1}`], ['t40', 't50']],
  sparse: [(n) => [`t${n >> 1}`, `t${(n + 1) % 2500}`], ['t2499']],
  chain: [(n) => [`t${n}`, `t${n + 1}`], ['t5000']],
  unreachable: [(n) => [`t${n}`, `t${n + 1}`], ['none']],
};

const [typesOf, goals] = GRAPHS[process.argv[2]];
const caps = Array.from({ length: 5000 }, (_, n) => {
  const [input, output] = typesOf(n).map((type) => `media:ext=${type}`);
  const cap = parseCap({
    urn: `cap:c${n};in="${input}";out="${output}"`,
    title: `c${n}`,
    aliases: [`c${n}`],
    args: [{ name: 'input', media_urn: input, required: true, sources: [{ stdin: input }] }],
    outputs: [{ name: 'output', media_urn: output, output_description: 'output' }],
  });
  return { name: `c${n}`, cap, isInstalled: n % 3 > 0 };
});
const source = { type: parseType('t0'), isSplit: false };
const began = performance.now();
const { kind } = findRoutes({ source, goals: goals.map(parseType), caps, args: [] });
console.log(JSON.stringify({ kind, seconds: (performance.now() - began) / 1000 }));
