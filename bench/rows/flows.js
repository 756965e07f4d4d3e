// Flows beside Tolquane, as whole processes whose outputs agree.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { median } from '../workbench.js';

const OURS = 'node $PEERS/../flows.mjs';
const THEIRS = 'python3 $PEERS/tolquane_rates.py';

const beside = (bench, job) =>
  bench.compare({ capdag: `${OURS} ${job}`, tolquane: `${THEIRS} ${job}` });

export default {
  // Node's start alone is most of a tenth of Tolquane's time, so the rate is that of `run` itself.
  async 'flow: a source and a sink, 1M items'(bench) {
    const whole = await beside(bench, 'pipeline 1000000');
    const inRun = (name) =>
      median(
        readFileSync(join(bench.dir, `${name}.seconds`), 'utf8')
          .trim()
          .split('\n')
          .map(Number),
      );
    bench.show(
      'times the speed of Tolquane, as whole processes',
      (whole.tolquane / whole.capdag).toFixed(2),
    );
    bench.atLeast(
      'times the rate of Tolquane, within `run`',
      inRun('tolquane') / inRun('capdag'),
      10,
    );
  },

  async 'flow: a trivial farm of 2 processes, 300k items'(bench) {
    const { capdag, tolquane } = await beside(bench, 'farm 300000 2');
    bench.atLeast('times the rate of Tolquane', tolquane / capdag, 5);
  },

  // The rounds differ, so that each language has several seconds of work.
  async 'flow: a farm that computes, 2 processes against 1'(bench) {
    const speedUp = async (name, line) => {
      const lines = { [`${name}, one`]: line(1), [`${name}, two`]: line(2) };
      const [one, two] = Object.values(await bench.compare(lines));
      return one / two;
    };
    const ours = await speedUp('capdag', (workers) => `${OURS} spin 600 ${workers} 10000000`);
    const theirs = await speedUp('tolquane', (workers) => `${THEIRS} spin 600 ${workers}`);
    bench.show("Tolquane's two workers against one", theirs.toFixed(2));
    bench.atLeast('two workers against one', ours, 1.8);
  },
};
