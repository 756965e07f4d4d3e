import { keepStuck } from '../../stream/stuck.js';
import { NodeFailure } from '../errors.js';
import type { WiredGraph } from '../wiring/graph.js';

/** A node that can go on only if one of some others does. */
export interface Waiting {
  readonly node: number;
  readonly toSend: boolean;
  readonly on: readonly number[];
}

export interface Stall {
  readonly nodes: readonly number[];
  readonly failure: NodeFailure;
}

/** Proves a deadlock, or answers nothing. Whoever is not listed is taken to be able to move. */
export function findStall(graph: WiredGraph, waits: readonly Waiting[]): Stall | undefined {
  const byNode = new Map(waits.map((wait) => [wait.node, wait]));
  const stuck = new Set(byNode.keys());
  keepStuck(stuck, (node) => byNode.get(node)!.on.every((other) => stuck.has(other)));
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

function fixFor(graph: WiredGraph, circle: readonly number[]): string {
  if (circle.some((id) => graph.nodes[id]!.collect === 'round_robin')) {
    return "'round_robin' needs as many results from each worker; use `ordered: true` instead";
  }
  if (graph.loops.some(({ nodes }) => circle.every((id) => nodes.includes(id)))) {
    return 'if the items of this loop do not multiply for ever, give feedback() more `capacity`';
  }
  return 'raise the `capacity` of an edge in this circle, or read the inputs first come';
}
