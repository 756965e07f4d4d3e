import type { Failure } from '../../events/failure.js';
import type { Code, Deal } from '../blocks/shape.js';
import { miswired } from '../errors.js';
import type { WiredGraph, WiredNode } from '../wiring/graph.js';
import type { Origin } from './catalog.js';
import { digestOf, type State, stateOf } from './state.js';

/** What stands in a shipped graph where a function was. */
interface Reference {
  readonly name: string;
  readonly digest: string;
  /** After the script's first run, its variables may hold what a worker would not find there. */
  readonly state: State | undefined;
}

type Referrer = (code: Code, worker: WiredNode) => Reference;

export const USE_A_MODULE =
  'export the graph or the function from a module that runs nothing, and pass that as `module`';

export function referrerFor({ path, names, earlier }: Origin): Referrer {
  const known = new Map<Code, Reference>();
  return (code, worker) => {
    const name = path === undefined ? undefined : names.get(code);
    if (name === undefined) {
      const where = path === undefined ? 'is in no file' : `is in no export of ${path}`;
      throw miswired(worker.name, `${where}, so a worker cannot find it`, USE_A_MODULE);
    }
    if (!known.has(code)) {
      const state = earlier?.length ? stateOf(code) : undefined;
      known.set(code, { name, digest: digestOf(String(code)), state });
    }
    return known.get(code)!;
  };
}

/** The graph as data: one node has references to its code, and the others have none. */
export function shipped(graph: WiredGraph, worker: WiredNode, refer: Referrer): WiredGraph {
  const nodes = graph.nodes.map((node) =>
    withCode(node, (code) => (node === worker ? refer(code, worker) : undefined)),
  );
  return { ...graph, nodes };
}

/** The shipped graph, with the worker's own functions in place. */
export function received(graph: WiredGraph, id: number, catalog: Map<string, Code>): WiredGraph {
  const worker = graph.nodes[id]!;
  const find = (reference: unknown): Code => {
    const { name, digest, state } = reference as Reference;
    const candidates = [catalog.get(name) ?? [], state ? [...catalog.values()] : []].flat();
    let changed: string | undefined;
    for (const code of new Set(candidates)) {
      if (digestOf(String(code)) !== digest) continue;
      changed = state && difference(stateOf(code), state);
      if (changed === undefined) return code;
    }
    if (changed !== undefined) throw otherValue(worker, changed);
    const fix = 'let the module build the same graph each time that it is loaded';
    throw miswired(worker.name, 'is not what its worker found in the module', fix);
  };
  return { ...graph, nodes: graph.nodes.with(id, withCode(worker, find)) };
}

export function statesOf({ parts }: WiredNode): State[] {
  return parts.map(({ code }) => stateOf(code));
}

/** Throws unless a worker's functions have the variables that they have here. */
export function requireStates(worker: WiredNode, theirs: readonly State[]): void {
  for (const [at, state] of statesOf(worker).entries()) {
    const changed = difference(state, theirs[at] ?? {});
    if (changed !== undefined) throw otherValue(worker, changed);
  }
}

function difference(a: State, b: State): string | undefined {
  return Object.keys({ ...a, ...b }).find((name) => a[name] !== b[name]);
}

function otherValue(worker: WiredNode, name: string): Failure {
  const problem = `uses \`${name}\`, which has another value in a worker that loads the script (all that it refers to counts, such as a function's cache)`;
  return miswired(worker.name, problem, `send that value with the items, or ${USE_A_MODULE}`);
}

function withCode(node: WiredNode, swap: (code: Code) => unknown): WiredNode {
  const dealWith = (deal: Deal): Deal => ({ ...deal, key: deal.key && (swap(deal.key) as Code) });
  const parts = node.parts.map((part) => ({ ...part, code: swap(part.code) as Code }));
  return { ...node, parts, deal: dealWith(node.deal), dealBack: dealWith(node.dealBack) };
}
