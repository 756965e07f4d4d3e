import { bucketOf } from '../../values/buckets.js';
import type { EmitPolicy } from '../blocks/shape.js';
import { misuse } from '../errors.js';
import type { Edge } from './edge.js';
import { isThenable } from './instance.js';
import { END_OF_ITEM, scattered } from './scatter.js';

/** Distributes items over edges by an `emit` policy. Each send returns whether an edge is full. */
export class Router {
  private cursor = 0;
  private readonly only: Edge | undefined;

  constructor(
    readonly edges: readonly Edge[],
    private readonly policy: EmitPolicy,
    /** Records which worker got each item. With `gathers`, it marks the end of each item too. */
    private readonly order?: Edge,
    private readonly gathers = false,
  ) {
    this.only = edges.length === 1 && !order && policy.emit !== 'scatter' ? edges[0] : undefined;
  }

  /** Whether the sender must wait for a full edge. */
  get isBlocked(): boolean {
    const { edges } = this;
    if (this.policy.emit === 'on_demand' && edges.some((e) => e.wanted && !e.full)) return false;
    for (const edge of edges) if (edge.full) return true;
    return false;
  }

  send(item: unknown): boolean {
    if (this.only !== undefined) return this.only.put(item);
    const { edges, policy } = this;
    switch (policy.emit) {
      case 'round_robin':
      case 'on_demand':
        return this.put(this.nextInTurn(), item);
      case 'key':
        return this.put(bucketOf(this.keyOf(item), edges.length), item);
      case 'broadcast':
        return this.broadcast(item);
      case 'scatter':
        return this.spread(scattered(item, edges.length));
    }
  }

  sendAll(items: unknown[]): boolean {
    if (this.only !== undefined) return this.only.putAll(items);
    let full = false;
    for (const item of items) full = this.send(item) || full;
    return full;
  }

  to(output: number, item: unknown): boolean {
    if (this.edges[output] !== undefined) return this.endItem(this.put(output, item));
    const hint = `its outputs are numbered from 0 to ${this.edges.length - 1}`;
    throw misuse('NoSuchOutput', `it has no output ${output}`, hint);
  }

  broadcast(item: unknown): boolean {
    return this.spread(this.edges.map(() => item));
  }

  private keyOf(item: unknown): unknown {
    const key = this.policy.key!(item);
    if (!isThenable(key)) return key;
    throw misuse('AsyncKey', 'its `key` gave a promise', 'work the key out in a stage before it');
  }

  private spread(pieces: readonly unknown[]): boolean {
    return this.endItem(pieces.map((piece, at) => this.put(at, piece)).includes(true));
  }

  private endItem(full: boolean): boolean {
    if (this.gathers) this.order!.put(END_OF_ITEM);
    return full;
  }

  private put(output: number, item: unknown): boolean {
    this.order?.put(output);
    return this.edges[output]!.put(item);
  }

  /** Skips readers that have stopped and, for `on_demand`, those that are busy. */
  private nextInTurn(): number {
    const { edges } = this;
    const onDemand = this.policy.emit === 'on_demand';
    let chosen: number | undefined;
    for (let tried = 0; tried < edges.length; tried++) {
      const at = (this.cursor + tried) % edges.length;
      const edge = edges[at]!;
      if (!edge.wanted) continue;
      if (chosen === undefined || edge.load < edges[chosen]!.load) chosen = at;
      if (!onDemand || edge.load === 0) break;
    }
    this.cursor = (chosen ?? 0) + 1;
    return chosen ?? 0;
  }
}
