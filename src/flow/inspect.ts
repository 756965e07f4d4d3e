import { drawMermaid } from '../report/graph/mermaid.js';
import { blockShapeOf } from './blocks/shape.js';
import type { Graph, Stage } from './types.js';
import { explanation } from './wiring/describe.js';
import { diagramOf } from './wiring/diagram.js';
import { wire } from './wiring/wire.js';

/** Throws what `run` would throw before it starts. */
export function check(graph: Graph): void {
  wire(blockShapeOf(graph, 'check'));
}

/** A line for each node, and for each edge with the rule that drew it. */
export function explain<In, Out>(block: Stage<In, Out>): string {
  return explanation(wire(blockShapeOf(block, 'explain'), {}, true)).join('\n');
}

/** A Mermaid flowchart. */
export function draw<In, Out>(block: Stage<In, Out>): string {
  return drawMermaid(diagramOf(wire(blockShapeOf(block, 'draw'), {}, true))).join('\n');
}
