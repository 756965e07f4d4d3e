import type { WiredEdge, WiredGraph, WiredNode } from './graph.js';

/** What a node is, and then each policy that is not the default. */
export function nodeFactsOf({ parts, pool, deal, collect }: WiredNode): string[] {
  const forms = parts.map(({ form, isSink }) => (isSink ? 'sink' : form)).join(' + ');
  return [
    pool ? `${pool.ordered ? 'ordered ' : ''}pool of ${pool.width}` : forms || 'relay',
    ...(collect === 'first_come' ? [] : [`collect ${collect}`]),
    ...(deal.emit === 'round_robin' ? [] : [`emit ${deal.emit}`]),
  ];
}

/** The edges that carry the user's items. */
export function itemEdges({ edges }: WiredGraph): WiredEdge[] {
  return edges.filter(({ kind }) => kind !== 'order');
}

export function ruleOf({ kind, rule }: WiredEdge): string {
  return kind === 'feedback' ? `feedback ${rule}` : rule;
}

/** A line for each node, edge and loop. `placeOf` may say where a node runs. */
export function explanation(
  graph: WiredGraph,
  placeOf?: (node: WiredNode) => string | undefined,
): string[] {
  const { nodes, loops, notes } = graph;
  const describe = (node: WiredNode): string =>
    `  ${node.name}: ${[...nodeFactsOf(node), placeOf?.(node)].filter(Boolean).join(', ')}`;
  const edges = itemEdges(graph).map((edge) => {
    const { from, to, capacity } = edge;
    return `  ${nodes[from]!.name} -> ${nodes[to]!.name}  [${ruleOf(edge)}] capacity ${capacity}`;
  });
  const rounds = loops.map(
    (loop) => `loop ${loop.name}: ${loop.nodes.map((id) => nodes[id]!.name).join(', ')}`,
  );
  return ['nodes', ...nodes.map(describe), 'edges', ...edges, ...rounds, ...notes];
}
