// flows.mjs pipeline|farm|spin ITEMS [WORKERS] [ROUNDS]: prints the sum of a flow's results.
// For `pipeline`, it adds the seconds that `run` took to the file capdag.seconds.
import { appendFileSync } from 'node:fs';

import { farm, pipeline, run, sink, source } from 'capdag/flow';

const [job, items, workers, rounds] = process.argv.slice(2);

function* numbers() {
  for (let n = 0, count = Number(items); n < count; n++) yield n;
}

const double = (n) => n * 2;

function spin(n) {
  for (let left = Number(rounds); left > 0; left--) n = (Math.imul(n, 1103515245) + 12345) | 0;
  return n >>> 0;
}

class Total {
  total = 0;

  onItem(n) {
    this.total += n;
  }

  onEnd() {
    console.log(this.total);
  }
}

if (job === 'pipeline') {
  const began = performance.now();
  await run(pipeline(source(numbers), sink(Total)));
  appendFileSync('capdag.seconds', `${(performance.now() - began) / 1000}\n`);
} else {
  const work = farm(job === 'farm' ? double : spin, { workers: Number(workers) });
  await run(pipeline(source(numbers), work, sink(Total)), { runtime: 'processes' });
}
