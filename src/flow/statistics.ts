import type { Site } from './engine/site.js';
import type { Tally } from './engine/tally.js';
import type { Runtime } from './runtimes.js';

export type NodeStatistics = Readonly<Omit<Tally, 'state'>>;

export interface Report {
  readonly runtime: Runtime;
  readonly elapsedMs: number;
  /** By name, as `explain` gives them. */
  readonly nodes: Readonly<Record<string, NodeStatistics>>;
  /** The node that was busy for longest. */
  readonly bottleneck: string;
}

export function reportOf({ graph, tallies }: Site, runtime: Runtime, elapsedMs: number): Report {
  const entries = graph.nodes.map(({ id, name }) => {
    const { itemsIn, itemsOut, busyMs, waitingMs, queueHighWater } = tallies[id]!;
    return [name, { itemsIn, itemsOut, busyMs, waitingMs, queueHighWater }] as const;
  });
  const [bottleneck] = entries.reduce((a, b) => (b[1].busyMs > a[1].busyMs ? b : a));
  return { runtime, elapsedMs, nodes: Object.fromEntries(entries), bottleneck };
}
