import { keepStuck } from '../../async/stuck.js';
import { NodeFailure } from '../errors.js';
import type { WiredGraph } from '../wiring/graph.js';
import { isAlive, type NodeStatus, type NodeWait } from './status.js';

export interface Deadlock {
  readonly nodes: readonly number[];
  readonly failure: NodeFailure;
}

export interface GraphStatus {
  readonly graph: WiredGraph;
  readonly statuses: readonly NodeStatus[];
}

/** Finds a proven deadlock, if there is one. Nodes not in `waits` are taken to be able to move. */
export function findDeadlock(
  partition: GraphStatus,
  waits: readonly NodeWait[],
): Deadlock | undefined {
  const { graph } = partition;
  const byNode = new Map(waits.map((wait) => [wait.node, wait]));
  const stuck = new Set(byNode.keys());
  const closers = closersOf(partition, byNode);
  const areStuck = (nodes: readonly number[]): boolean => nodes.every((node) => stuck.has(node));
  keepStuck(stuck, (node) => areStuck(byNode.get(node)!.on) && areStuck(closers.get(node) ?? []));
  const path = new Set<number>();
  let [at] = stuck;
  if (at === undefined) return undefined;
  for (; at !== undefined && !path.has(at); [at] = byNode.get(at)!.on) path.add(at);
  const nodes = [...path].slice(at === undefined ? 0 : [...path].indexOf(at));
  const nameOf = (id: number | undefined): string => graph.nodes[id ?? -1]?.name ?? 'its loop';
  const circle = nodes.map((id) => {
    const { toSend, on } = byNode.get(id)!;
    return `${nameOf(id)} waits ${toSend ? 'to send to' : 'for'} ${nameOf(on[0])}`;
  });
  const failure = new NodeFailure(graph.nodes[nodes[0]!]!, {
    kind: 'Deadlock',
    class: 'user',
    code: 'DEADLOCK',
    message: `deadlock: ${circle.join('; ')}`,
    hint: fixFor(graph, nodes),
  });
  return { nodes, failure };
}

/** A wait on an edge back also ends when the loop does, which any node in it may bring about. */
function closersOf(
  { graph, statuses }: GraphStatus,
  waits: Map<number, NodeWait>,
): Map<number, number[]> {
  const closers = new Map<number, number[]>();
  // An outer loop comes later, and has all the nodes of an inner one.
  for (const { nodes, back } of graph.loops) {
    const alive = nodes.filter((node) => isAlive(statuses[node]!));
    for (const { from, to } of back.map((id) => graph.edges[id]!)) {
      const wait = waits.get(to);
      if (wait && !wait.toSend && wait.on.includes(from)) closers.set(to, alive);
    }
  }
  return closers;
}

function fixFor(graph: WiredGraph, circle: readonly number[]): string {
  if (circle.some((id) => graph.nodes[id]!.collect === 'round_robin')) {
    return "'round_robin' needs as many results from each worker; use `ordered: true` instead";
  }
  if (graph.loops.some(({ nodes }) => circle.every((id) => nodes.includes(id)))) {
    return 'if the items of this loop do not multiply for ever, give feedback() more `capacity`';
  }
  return 'raise the `capacity` of an edge in this circle, or read the inputs first come';
}
