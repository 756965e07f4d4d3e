import { hash } from 'node:crypto';

import type { UserFunction, EmitPolicy } from '../blocks/shape.js';
import { miswired } from '../errors.js';
import type { WiredGraph, WiredNode } from '../wiring/graph.js';
import type { WorkerModule } from './worker-module.js';

/** What stands in a shipped graph where a function was. */
interface CodeReference {
  readonly name: string;
  readonly digest: string;
}

export function digestOf(text: string): string {
  return hash('sha256', text);
}

/** The graph as data: one node has references to its code, and the others have none. */
export function shipped(
  graph: WiredGraph,
  worker: WiredNode,
  { path, names }: WorkerModule,
): WiredGraph {
  const refer = (code: UserFunction): CodeReference => {
    const name = names.get(code);
    if (name !== undefined) return { name, digest: digestOf(String(code)) };
    const problem = `is in no export of ${path}, so a worker cannot find it`;
    const fix = 'export the graph from there, or each function that the worker uses, and any `key`';
    throw miswired(worker.name, problem, fix);
  };
  const { nodes } = withoutCode(graph);
  return { ...graph, nodes: nodes.with(worker.id, withCode(worker, refer)) };
}

/** The shipped graph, with the worker's own functions in place. */
export function received(
  graph: WiredGraph,
  id: number,
  catalog: Map<string, UserFunction>,
): WiredGraph {
  const worker = graph.nodes[id]!;
  const find = (reference: unknown): UserFunction => {
    const { name, digest } = reference as CodeReference;
    const code = catalog.get(name);
    if (code && digestOf(String(code)) === digest) return code;
    const fix = 'let the module build the same graph each time that it is loaded';
    throw miswired(worker.name, 'is not what its worker found in the module', fix);
  };
  return { ...graph, nodes: graph.nodes.with(id, withCode(worker, find)) };
}

export function withoutCode(graph: WiredGraph): WiredGraph {
  return { ...graph, nodes: graph.nodes.map((node) => withCode(node, () => undefined)) };
}

function withCode(node: WiredNode, swap: (code: UserFunction) => unknown): WiredNode {
  const dealWith = (deal: EmitPolicy): EmitPolicy => ({
    ...deal,
    key: deal.key && (swap(deal.key) as UserFunction),
  });
  const parts = node.parts.map((part) => ({ ...part, code: swap(part.code) as UserFunction }));
  return { ...node, parts, deal: dealWith(node.deal), dealBack: dealWith(node.dealBack) };
}
