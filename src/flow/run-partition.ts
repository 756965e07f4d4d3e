import { systemClock } from '../async/clock.js';
import { Partition } from './engine/partition.js';
import { failWhenDrained } from './event-loop-drained.js';
import type { WorkerOptions } from './remote/farm-workers.js';
import { hasWorkers, type Runtime } from './runtimes.js';
import type { WiredGraph } from './wiring/graph.js';

export interface ExecutionOptions extends WorkerOptions {
  readonly runtime: Runtime;
  /** Replaces `failWhenDrained`. */
  readonly whenDrained?: (partition: Partition) => () => void;
  /** Called once all is ready, before the first item moves. */
  readonly onReady?: (partition: Partition) => Promise<void> | void;
}

/** Runs this host's share of a graph, and returns the partition once its workers have ended. */
export async function runPartition(
  graph: WiredGraph,
  options: ExecutionOptions,
): Promise<Partition> {
  const { runtime, scope, observer, elsewhere, whenDrained = failWhenDrained } = options;
  const workers = hasWorkers(runtime)
    ? new (await import('./remote/farm-workers.js')).FarmWorkers(graph, runtime, options)
    : undefined;
  try {
    await workers?.start();
    const partition = new Partition(graph, {
      clock: systemClock,
      scope,
      observer,
      lockstep: runtime === 'sync',
      routeOf: (node) => elsewhere?.(node) ?? workers?.bridges.get(node),
    });
    await options.onReady?.(partition);
    await partition.run().finally(whenDrained(partition));
    return partition;
  } finally {
    await workers?.close();
  }
}
