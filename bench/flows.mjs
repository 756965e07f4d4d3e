// flows.mjs pipeline|farm|spin ITEMS [WORKERS] [ROUNDS]: prints the sum of a flow's results.
// For `pipeline`, it adds the seconds that `run` took to the file capdag.seconds.
import { appendFileSync } from 'node:fs';

import { farm, pipeline, run, sink, source } from 'capdag/flow';

import { double, spin } from './flow-workers.mjs';

const [job, items, workers] = process.argv.slice(2);

function* numbers() {
  for (let n = 0, count = Number(items); n < count; n++) yield n;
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
  const module = new URL('flow-workers.mjs', import.meta.url);
  await run(pipeline(source(numbers), work, sink(Total)), { runtime: 'processes', module });
}
