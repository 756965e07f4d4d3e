import { LARGE_CAPACITY } from '../wiring/graph.js';
import type { Edge } from './edge.js';

/** Items taken from an input before its turn. */
interface ReadAhead {
  items: unknown[];
  head: number;
}

/**
 * Reads inputs strictly in turn. If one gives fewer items, the others fill up and block the farm.
 * So each such deadlock grows the read-ahead buffers, unless the user has chosen the capacity.
 */
export class RoundRobinReader {
  private cursor = 0;
  private bufferLimit = 0;
  private readonly buffers: ReadAhead[];

  constructor(private readonly edges: readonly Edge[]) {
    this.buffers = edges.map(() => ({ items: [], head: 0 }));
  }

  get awaited(): Edge {
    return this.edges[this.cursor]!;
  }

  get isEmpty(): boolean {
    return this.buffers.every(({ items, head }) => head === items.length);
  }

  /** Returns false if the buffers may not grow. */
  growBuffers(): boolean {
    const { capacity, hasUserCapacity } = this.awaited.wired;
    if (hasUserCapacity || this.bufferLimit >= LARGE_CAPACITY) return false;
    this.bufferLimit = Math.min(LARGE_CAPACITY, Math.max(capacity, this.bufferLimit) * 4);
    return true;
  }

  take(max: number, items: unknown[], sources: number[]): void {
    const { edges, buffers } = this;
    for (let ended = 0; items.length < max && ended < edges.length;) {
      const [edge, buffer] = [edges[this.cursor]!, buffers[this.cursor]!];
      const isBuffered = buffer.head < buffer.items.length;
      if (isBuffered || edge.queued > 0) {
        ended = 0;
        items.push(isBuffered ? buffer.items[buffer.head++] : edge.takeOne());
        sources.push(this.cursor);
      } else if (edge.drained) ended++;
      else return this.readAhead();
      this.cursor = (this.cursor + 1) % edges.length;
    }
  }

  private readAhead(): void {
    if (this.bufferLimit === 0) return;
    this.edges.forEach((edge, at) => {
      const buffer = this.buffers[at]!;
      if (buffer.head * 2 > buffer.items.length) {
        buffer.items = buffer.items.slice(buffer.head);
        buffer.head = 0;
      }
      const count = Math.min(edge.queued, this.bufferLimit - buffer.items.length + buffer.head);
      if (count > 0) for (const item of edge.take(count)) buffer.items.push(item);
    });
  }
}
