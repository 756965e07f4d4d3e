import { setImmediate } from 'node:timers/promises';

import type { Call } from 'capdag/sdk';

import { DiskBlocks } from '../common/disk-list.js';
import { Bytes, compareKeys, entryLength } from './entries.js';
import { sortedEntries } from './sort-entries.js';

/** A run is read in random order, so one that fits the processor's cache is faster than a larger one. */
const RUN_BYTES = 1 << 21;
const BLOCK_BYTES = 1 << 16;
const FAN_IN = 128;

/** A walk through sorted entries. It starts before the first. */
export interface SortedRun {
  readonly bytes: Bytes;
  readonly entry: number;
  /** Moves to the next entry, if there is one. */
  advance(): boolean;
}

/** A stable merge sort of entries. It keeps one run in memory, and a block of each that it merges. */
export class ExternalSort {
  /** Where the caller writes entries, one after another. */
  readonly bytes = new Bytes();
  /** A run of one level is the merge of a full level below, and so holds older entries. */
  private readonly levels: DiskBlocks[][] = [];

  constructor(
    private readonly direction: 1 | -1,
    private readonly call: Call,
    private readonly runBytes = RUN_BYTES,
  ) {}

  /** Then `spill` must come before any more is written. */
  get isFull(): boolean {
    return this.bytes.end >= this.runBytes;
  }

  async spill(): Promise<void> {
    await this.store(new MemoryRun(this.bytes, this.direction), 0);
    this.bytes.end = 0;
  }

  sorted(): SortedRun {
    const stored = this.levels
      .toReversed()
      .flat()
      .map((blocks) => new DiskRun(blocks));
    const last = new MemoryRun(this.bytes, this.direction);
    return stored.length > 0 ? new MergedRun([...stored, last], this.direction) : last;
  }

  private async store(run: SortedRun, level: number): Promise<void> {
    const blocks = new DiskBlocks(this.call);
    const block = Bytes.withRoom(2 * BLOCK_BYTES);
    while (fill(block, run)) {
      blocks.add(block.used);
      await setImmediate();
      this.call.signal.throwIfAborted();
    }
    const runs = (this.levels[level] ??= []);
    if (runs.push(blocks) < FAN_IN) return;
    const merged = new MergedRun(
      runs.splice(0).map((each) => new DiskRun(each)),
      this.direction,
    );
    await this.store(merged, level + 1);
  }
}

/** Returns false if the run had no more. */
function fill(block: Bytes, run: SortedRun): boolean {
  for (block.end = 0; block.end < BLOCK_BYTES && run.advance();)
    block.add(run.bytes, run.entry, entryLength(run.bytes, run.entry));
  return block.end > 0;
}

class MemoryRun implements SortedRun {
  entry = 0;
  private readonly order: Uint32Array;
  private next = 0;

  constructor(
    readonly bytes: Bytes,
    direction: 1 | -1,
  ) {
    let count = 0;
    for (let entry = 0; entry < bytes.end; entry += entryLength(bytes, entry)) count++;
    const entries = new Uint32Array(count);
    for (let at = 1; at < count; at++)
      entries[at] = entries[at - 1]! + entryLength(bytes, entries[at - 1]!);
    this.order = sortedEntries(bytes, entries, direction);
  }

  advance(): boolean {
    if (this.next === this.order.length) return false;
    this.entry = this.order[this.next++]!;
    return true;
  }
}

class DiskRun implements SortedRun {
  bytes = new Bytes();
  entry = 0;
  private next = 0;
  private readonly blocks: Iterator<Buffer, void>;

  constructor(stored: DiskBlocks) {
    this.blocks = stored.blocks();
  }

  advance(): boolean {
    if (this.next === this.bytes.end) {
      const block = this.blocks.next();
      if (block.done) return false;
      [this.bytes, this.next] = [new Bytes(block.value), 0];
    }
    this.entry = this.next;
    this.next += entryLength(this.bytes, this.entry);
    return true;
  }
}

/** Of equal entries, that of the earlier run comes first. */
class MergedRun implements SortedRun {
  bytes = new Bytes();
  entry = 0;
  /** The positions of the runs that have more, as a binary heap with the one in turn at its top. */
  private heap: number[] | undefined;

  constructor(
    private readonly runs: readonly SortedRun[],
    private readonly direction: 1 | -1,
  ) {}

  advance(): boolean {
    const { runs } = this;
    if (this.heap === undefined) {
      this.heap = [...runs.keys()].filter((at) => runs[at]!.advance());
      this.heap.sort((a, b) => this.compare(a, b));
    } else if (this.heap.length > 0) {
      this.sink(this.heap, runs[this.heap[0]!]!.advance() ? this.heap[0]! : this.heap.pop()!);
    }
    if (this.heap.length === 0) return false;
    ({ bytes: this.bytes, entry: this.entry } = runs[this.heap[0]!]!);
    return true;
  }

  /** Puts a run at the top, and moves it down to its place. */
  private sink(heap: number[], run: number): void {
    if (heap.length === 0) return;
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && this.compare(heap[child + 1]!, heap[child]!) < 0) child++;
      if (this.compare(run, heap[child]!) < 0) break;
      heap[at] = heap[child]!;
    }
    heap[at] = run;
  }

  private compare(a: number, b: number): number {
    const one = this.runs[a]!;
    const other = this.runs[b]!;
    return this.direction * compareKeys(one.bytes, one.entry, other.bytes, other.entry) || a - b;
  }
}
