import { DEFAULT_CAPACITY } from '../wiring/graph.js';
import type { Edge } from './edge.js';

/**
 * Closes a loop once its input has ended and nothing is in flight. It also lets in no more than
 * the edges back can hold, so a loop jams only if its items multiply.
 */
export class Loop {
  private readonly limit: number;
  private closed = false;

  constructor(
    private readonly entries: readonly Edge[],
    private readonly inner: readonly Edge[],
    private readonly back: readonly Edge[],
    /** The loop stays open until this is true, since a node's `onStart` may still send. */
    private readonly allStarted: () => boolean,
  ) {
    // Halved, since an item and the one that it feeds back can be on an edge at once.
    const least = back.reduce(
      (least, { wired }) =>
        Math.min(least, wired.hasUserCapacity ? wired.capacity : DEFAULT_CAPACITY),
      Infinity,
    );
    this.limit = Math.floor((least - 1) / 2);
    for (const edge of [...entries, ...inner]) edge.loops.push(this);
    for (const edge of entries) edge.gates.push(this);
  }

  get room(): number {
    return Math.max(0, this.limit - this.inFlight);
  }

  review(): void {
    if (this.closed) return;
    for (const edge of this.entries) if (edge.queued > 0) edge.reader.wake();
    if (!this.entries.every((edge) => edge.drained)) return;
    if (this.inFlight > 0 || !this.allStarted()) return;
    this.closed = true;
    for (const edge of this.back) edge.end();
  }

  private get inFlight(): number {
    let count = 0;
    for (const edge of this.entries) count += edge.load - edge.queued;
    // An order edge only describes items that are counted where they are.
    for (const edge of this.inner) count += edge.wired.kind === 'order' ? 0 : edge.load;
    return count;
  }
}
