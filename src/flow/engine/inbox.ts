import { misuse } from '../errors.js';
import { SKIP } from '../types.js';
import type { WiredNode } from '../wiring/graph.js';
import { type Edge, More } from './edge.js';
import { RoundRobinReader } from './round-robin.js';
import { END_OF_ITEM, gathered } from './scatter.js';

/** All the inputs of a node, read by its `collect` policy. */
export class NodeInbox {
  readonly edges: readonly Edge[];
  readonly roundRobin: RoundRobinReader | undefined;
  private readonly order: Edge | undefined;
  /** Where the items of the last `take` came from: one input, or one for each. */
  private from: number | number[] = 0;
  private cursor = 0;
  /** The worker whose results are due, and what has been gathered of the current item. */
  private due: number | undefined;
  private pieces: unknown[] = [];

  constructor(
    private readonly all: readonly Edge[],
    private readonly collect: WiredNode['collect'],
  ) {
    // The edges back are drawn first, but input 0 is the one from outside.
    const isBack = (edge: Edge): number => Number(edge.wired.kind === 'feedback');
    this.order = all.find(({ wired }) => wired.kind === 'order');
    this.edges = all.filter((edge) => edge !== this.order).sort((a, b) => isBack(a) - isBack(b));
    this.roundRobin = collect === 'round_robin' ? new RoundRobinReader(this.edges) : undefined;
  }

  get drained(): boolean {
    const holds = this.due !== undefined || this.roundRobin?.isEmpty === false;
    return !holds && this.all.every((edge) => edge.drained);
  }

  /** The edges that the node is waiting for. */
  get awaited(): readonly Edge[] {
    if (this.roundRobin) return [this.roundRobin.awaited];
    if (this.due !== undefined) return [this.edges[this.due]!];
    if (this.order && !this.order.drained) return [this.order];
    return this.edges.filter((edge) => !edge.drained && edge.queued === 0);
  }

  get highWater(): number {
    return this.edges.reduce((max, edge) => Math.max(max, edge.highWater), 0);
  }

  sourceOf(at: number): number {
    return typeof this.from === 'number' ? this.from : this.from[at]!;
  }

  /** Takes up to `max` items, perhaps none. They count against capacity until `release`. */
  take(max: number): unknown[] {
    if (this.collect === 'first_come') return this.firstCome(max);
    const items: unknown[] = [];
    const sources: number[] = (this.from = []);
    const limit = Math.min(max, this.edges[0]!.wired.batch);
    if (this.order) this.inOrder(this.order, limit, items, sources);
    else this.roundRobin!.take(limit, items, sources);
    // Items that remain after the order edge has drained were sent by `onEnd`.
    if (items.length > 0 || !this.order?.drained || this.due !== undefined) return items;
    return this.leftovers(limit);
  }

  /** One item of one input, whatever the others hold. */
  takeFrom(source: number): unknown[] {
    if (this.order) {
      throw misuse('NoSuchInput', 'it chose an input in a farm that keeps order', 'use receive()');
    }
    const edge = this.edges[(this.from = source)]!;
    return edge.queued > 0 ? [edge.takeOne()] : [];
  }

  release(): void {
    for (const edge of this.all) edge.release();
  }

  close(): void {
    // An edge that has ended stays so, which makes a late send an error.
    for (const edge of this.all) {
      if (edge.drained) edge.release();
      else edge.close();
    }
  }

  private firstCome(max: number): unknown[] {
    const { edges } = this;
    for (let tried = 0; tried < edges.length; tried++) {
      const at = (this.cursor + tried) % edges.length;
      const edge = edges[at]!;
      const count = Math.min(max, edge.wired.batch, edge.available);
      if (count === 0) continue;
      this.from = at;
      this.cursor = at + 1;
      return edge.take(count);
    }
    return [];
  }

  private inOrder(order: Edge, max: number, items: unknown[], sources: number[]): void {
    const gathers = this.collect === 'gather';
    while (items.length < max && (this.due !== undefined || order.queued > 0)) {
      const due = (this.due ??= order.takeOne() as number);
      if (due === END_OF_ITEM) {
        items.push(gathered(this.pieces));
        sources.push(0);
        [this.pieces, this.due] = [[], undefined];
        continue;
      }
      const edge = this.edges[due]!;
      if (edge.queued === 0 && !edge.drained) return;
      // A worker that has stopped gives no result for its remaining items.
      const entry = edge.queued > 0 ? edge.takeOne() : SKIP;
      const isMore = entry instanceof More;
      if (!isMore) this.due = undefined;
      if (entry === SKIP) continue;
      (gathers ? this.pieces : items).push(isMore ? entry.value : entry);
      if (!gathers) sources.push(due);
    }
  }

  private leftovers(max: number): unknown[] {
    this.from = this.edges.findIndex((edge) => !edge.drained);
    const edge = this.edges[this.from];
    if (!edge?.queued) return [];
    return edge.take(Math.min(max, edge.queued)).map((entry) => (entry as More).value);
  }
}
