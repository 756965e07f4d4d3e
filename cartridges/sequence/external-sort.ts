import { setImmediate } from 'node:timers/promises';

import type { Call } from 'capdag/sdk';

import { DiskList } from '../common/disk-list.js';

const RUN_WEIGHT = 1 << 23;
const FAN_IN = 64;

type Compare<Entry> = (a: Entry, b: Entry) => number;

/** A stable merge sort. It keeps one sorted run in memory, and a block of each that it merges. */
export class ExternalSort<Entry> {
  private entries: Entry[] = [];
  private weight = 0;
  /** A run of one level is the merge of a full level below, and so holds older entries. */
  private readonly levels: DiskList<Entry>[][] = [];

  constructor(
    private readonly compare: Compare<Entry>,
    private readonly weightOf: (entry: Entry) => number,
    private readonly call: Call,
    private readonly runWeight = RUN_WEIGHT,
  ) {}

  /** Await what it returns before adding more. */
  add(entry: Entry): Promise<void> | undefined {
    this.entries.push(entry);
    this.weight += this.weightOf(entry);
    return this.weight < this.runWeight ? undefined : this.spill(this.takeRun(), 0);
  }

  sorted(): Iterable<Entry> {
    const spilled = this.levels.toReversed().flat().map(entriesOf);
    return merged([...spilled, this.takeRun()], this.compare);
  }

  private takeRun(): IterableIterator<Entry> {
    const run = this.entries.sort(this.compare);
    [this.entries, this.weight] = [[], 0];
    return run.values();
  }

  private async spill(run: Iterable<Entry>, level: number): Promise<void> {
    const list = new DiskList<Entry>(this.call);
    for (const entry of run) {
      if (!list.add(entry, this.weightOf(entry))) continue;
      await setImmediate();
      this.call.signal.throwIfAborted();
    }
    list.flush();
    const runs = (this.levels[level] ??= []);
    if (runs.push(list) < FAN_IN) return;
    await this.spill(merged(runs.splice(0).map(entriesOf), this.compare), level + 1);
  }
}

function* entriesOf<Entry>(list: DiskList<Entry>): IterableIterator<Entry> {
  for (const block of list.blocks()) yield* block;
}

function merged<Entry>(
  runs: readonly IterableIterator<Entry>[],
  compare: Compare<Entry>,
): IterableIterator<Entry> {
  if (runs.length === 1) return runs[0]!;
  const half = runs.length >> 1;
  return mergeTwo(merged(runs.slice(0, half), compare), merged(runs.slice(half), compare), compare);
}

function* mergeTwo<Entry>(
  older: IterableIterator<Entry>,
  newer: IterableIterator<Entry>,
  compare: Compare<Entry>,
): IterableIterator<Entry> {
  let next = newer.next();
  for (const entry of older) {
    for (; !next.done && compare(next.value, entry) < 0; next = newer.next()) yield next.value;
    yield entry;
  }
  for (; !next.done; next = newer.next()) yield next.value;
}
