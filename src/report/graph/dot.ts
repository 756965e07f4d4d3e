import { indented } from '../words.js';
import { type Part, verticesOf } from './parts.js';

const LOOKS = {
  input: 'shape=oval',
  output: 'shape=oval, peripheries=2',
  step: 'shape=box, style="rounded,filled", fillcolor=white',
  map: 'style=filled; fillcolor="#eef3fb"; color="#5b7fb8"',
  chain: 'style="rounded,dashed"; color="#888888"',
};

export function drawDot(parts: readonly Part[]): string[] {
  const edges = verticesOf(parts).flatMap(({ id, edges }) =>
    edges.map(({ from, label, live }) => {
      const weight = live ? ', penwidth=2.5' : '';
      return `${from} -> ${id} [label=${text([label && ` ${label}`])}${weight}];`;
    }),
  );
  const fonts = ['graph [labeljust=l, ', 'node [', 'edge [fontsize=11, '].map(
    (start) => `${start}fontname=Helvetica];`,
  );
  return ['digraph machine {', ...indented([...fonts, ...parts.flatMap(draw), ...edges]), '}'];
}

function draw(part: Part): string[] {
  if (!('parts' in part)) return [`${part.id} [label=${text(part.label)}, ${LOOKS[part.kind]}];`];
  const head = `label=${text([part.label])}; ${LOOKS[part.kind]};`;
  return [`subgraph cluster_${part.id} {`, ...indented([head, ...part.parts.flatMap(draw)]), '}'];
}

/** Graphviz reads both backslash codes and HTML entities in a label. */
function text(lines: readonly string[]): string {
  const escaped = lines.map((line) => line.replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;'));
  return `"${escaped.join('\\n')}"`;
}
