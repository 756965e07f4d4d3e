import { Failure } from '../events/failure.js';
import type { Partition } from './engine/partition.js';
import { NodeFailure } from './errors.js';
import type { Handle, WorkerPort } from './remote/port.js';
import type { WiredNode } from './wiring/graph.js';

/** All runs share one process listener. */
const partitions = new Set<Partition>();
/** How many partitions wait for a parent or a driver. All copies of the library share the count. */
const LISTENING = Symbol.for('capdag.flow.listening');
const shared = globalThis as { [LISTENING]?: number };

/** Fails a partition that still waits when the event loop drains. Returns a function to undo that. */
export function failWhenDrained(partition: Partition): () => void {
  if (partitions.add(partition).size === 1) process.on('beforeExit', onDrained);
  return () => {
    if (partitions.delete(partition) && partitions.size === 0) process.off('beforeExit', onDrained);
  };
}

/**
 * A worker or a group may yet be woken by a message, so it reports the drained loop to its parent.
 * `channel` brings those messages, and is unreferenced so that the loop can drain.
 */
export function reportWhenDrained(
  partition: Partition,
  port: WorkerPort,
  channel: Handle,
): () => void {
  const report = (): void => {
    channel.ref();
    port.onArrival = () => {
      port.onArrival = undefined;
      channel.unref();
    };
    port.send({ type: 'drained', seen: port.seen, node: stuckNodeIn(partition)?.id });
  };
  shared[LISTENING] = (shared[LISTENING] ?? 0) + 1;
  process.on('beforeExit', report);
  channel.unref();
  return () => {
    shared[LISTENING]!--;
    process.off('beforeExit', report);
    port.onArrival = undefined;
    channel.ref();
  };
}

function onDrained(): void {
  // A session that a node has opened may be fed by the next message.
  if (shared[LISTENING]) return;
  for (const partition of partitions)
    if (!partition.scope.reason) partition.fail(deadlockOf(partition));
}

function stuckNodeIn({ actors, neighbours }: Partition): WiredNode | undefined {
  const idle = actors.filter(({ wait }) => wait === 'outside');
  const own =
    actors.find(({ wait }) => wait === 'work') ?? idle.find(({ node }) => isSessionOutput(node));
  return own?.node ?? neighbours.find((each) => each.stuckNode)?.stuckNode ?? idle[0]?.node;
}

function isSessionOutput({ parts }: WiredNode): boolean {
  return parts[0]?.wait === 'outside';
}

function deadlockOf(partition: Partition): Failure {
  if (partition.watchdog.suspected) return partition.watchdog.suspected.failure;
  const stuck = stuckNodeIn(partition);
  const words =
    stuck && isSessionOutput(stuck)
      ? {
          message: 'deadlock: the session is full of results that nothing reads',
          hint: 'call get() while you put(), or give the session `capacity: Infinity`',
        }
      : { message: 'deadlock: it awaits a promise that nothing is left to settle' };
  const facts = { kind: 'Deadlock', class: 'user', code: 'DEADLOCK', ...words } as const;
  return stuck ? new NodeFailure(stuck, facts) : new Failure(facts);
}
