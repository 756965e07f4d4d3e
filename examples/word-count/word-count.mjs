// capdag run word-count.mjs FILE…: the ten most frequent words.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';

import { all2all, farm, pipeline, sink, SKIP, source } from 'capdag/flow';

async function* lines() {
  for (const path of process.argv.slice(2)) yield* createInterface(createReadStream(path));
}

function* split(line) {
  yield* line.toLowerCase().match(/[\p{L}\p{N}']+/gu) ?? [];
}

// The shuffle sends equal words to one worker, so each worker's counts are final.
class Count {
  counts = new Map();

  onItem(word) {
    this.counts.set(word, (this.counts.get(word) ?? 0) + 1);
    return SKIP;
  }

  *onEnd() {
    yield* this.counts;
  }
}

class Top {
  entries = [];

  onItem(entry) {
    this.entries.push(entry);
  }

  onEnd({ signal }) {
    if (signal.aborted) return;
    this.entries.sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
    for (const [word, count] of this.entries.slice(0, 10)) console.log(count, word);
  }
}

export default pipeline(
  source(lines),
  all2all(farm(split, { workers: 2 }), farm(Count, { workers: 2, key: (word) => word })),
  sink(Top),
);
