import { MAX_HELD } from '../wiring/graph.js';
import type { Edge } from './edge.js';

/** What was taken from an input ahead of its turn. */
interface Aside {
  items: unknown[];
  head: number;
}

/**
 * Reads inputs strictly in turn. If one gives less than the others, those fill up and jam the farm.
 * Each proven jam therefore lets it set more aside, unless the user has chosen the capacity.
 */
export class Rota {
  private cursor = 0;
  private allowance = 0;
  private readonly asides: Aside[];

  constructor(private readonly edges: readonly Edge[]) {
    this.asides = edges.map(() => ({ items: [], head: 0 }));
  }

  get awaited(): Edge {
    return this.edges[this.cursor]!;
  }

  get isEmpty(): boolean {
    return this.asides.every(({ items, head }) => head === items.length);
  }

  /** Answers whether it may now set more aside. */
  stretch(): boolean {
    const { capacity, isGiven } = this.awaited.wired;
    if (isGiven || this.allowance >= MAX_HELD) return false;
    this.allowance = Math.min(MAX_HELD, Math.max(capacity, this.allowance) * 4);
    return true;
  }

  take(most: number, items: unknown[], sources: number[]): void {
    const { edges, asides } = this;
    for (let ended = 0; items.length < most && ended < edges.length;) {
      const [edge, aside] = [edges[this.cursor]!, asides[this.cursor]!];
      const isAside = aside.head < aside.items.length;
      if (isAside || edge.queued > 0) {
        ended = 0;
        items.push(isAside ? aside.items[aside.head++] : edge.takeOne());
        sources.push(this.cursor);
      } else if (edge.drained) ended++;
      else return this.setAside();
      this.cursor = (this.cursor + 1) % edges.length;
    }
  }

  private setAside(): void {
    if (this.allowance === 0) return;
    this.edges.forEach((edge, at) => {
      const aside = this.asides[at]!;
      if (aside.head * 2 > aside.items.length) {
        aside.items = aside.items.slice(aside.head);
        aside.head = 0;
      }
      const count = Math.min(edge.queued, this.allowance - aside.items.length + aside.head);
      if (count > 0) for (const item of edge.take(count)) aside.items.push(item);
    });
  }
}
