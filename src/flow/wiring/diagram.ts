import { escapeControls } from '../../events/escape.js';
import type { DiagramEdge, DiagramVertex } from '../../report/graph/elements.js';
import { nodeFactsOf, itemEdges, ruleOf } from './describe.js';
import { isSource, type WiredGraph } from './graph.js';

/** A graph in the form in which machines are drawn. */
export function diagramOf(graph: WiredGraph): DiagramVertex[] {
  const into = graph.nodes.map((): DiagramEdge[] => []);
  for (const edge of itemEdges(graph)) {
    const from = `node${edge.from}`;
    const label = edge.rule === 'farm' ? '' : ruleOf(edge);
    const node = escapeControls(graph.nodes[edge.from]!.name);
    into[edge.to]!.push({ from, node, label, live: false, isBack: edge.kind === 'feedback' });
  }
  return graph.nodes.map((node) => {
    const edges = into[node.id]!;
    const label = [escapeControls(node.name), nodeFactsOf(node).join(', ')];
    const back = edges.filter(({ isBack }) => isBack).map((edge) => edge.node);
    const line = label.join(': ') + (back.length > 0 ? `  (fed back from ${back.join(', ')})` : '');
    const kind = isSource(node) ? 'input' : node.parts.at(-1)?.isSink ? 'output' : 'step';
    return { kind, id: `node${node.id}`, line, label, edges };
  });
}
