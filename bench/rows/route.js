// The search of `run --to`. Each figure is the median of five first searches, each in a new process.

import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { buildSync } from 'esbuild';

export default {
  'route: the search among 5,000 caps'(bench) {
    const entryPoints = [fileURLToPath(new URL('../route-search.mjs', import.meta.url))];
    const { outputFiles } = buildSync({
      entryPoints,
      bundle: true,
      platform: 'node',
      write: false,
    });
    for (const graph of ['dense', 'layers', 'sparse', 'chain', 'unreachable']) {
      const times = Array.from({ length: 5 }, () => {
        const printed = execFileSync(process.execPath, ['-', graph], {
          input: outputFiles[0].text,
        });
        const { kind, seconds } = JSON.parse(printed);
        if ((kind === 'none') !== (graph === 'unreachable')) throw new Error(`${graph}: ${kind}`);
        return seconds;
      });
      bench.atMost(`seconds, ${graph}`, times.sort((a, b) => a - b)[2], 1);
    }
  },
};
