import { indented } from '../format.js';
import { type DiagramElement, verticesOf } from './elements.js';

const LOOKS = {
  input: 'shape=oval',
  output: 'shape=oval, peripheries=2',
  step: 'shape=box, style="rounded,filled", fillcolor=white',
  map: 'style=filled; fillcolor="#eef3fb"; color="#5b7fb8"',
  chain: 'style="rounded,dashed"; color="#888888"',
};

export function drawDot(elements: readonly DiagramElement[]): string[] {
  const edges = verticesOf(elements).flatMap(({ id, edges }) =>
    edges.map(({ from, label, live }) => {
      const weight = live ? ', penwidth=2.5' : '';
      return `${from} -> ${id} [label=${text([label && ` ${label}`])}${weight}];`;
    }),
  );
  const fonts = ['graph [labeljust=l, ', 'node [', 'edge [fontsize=11, '].map(
    (start) => `${start}fontname=Helvetica];`,
  );
  return ['digraph machine {', ...indented([...fonts, ...elements.flatMap(draw), ...edges]), '}'];
}

function draw(element: DiagramElement): string[] {
  if (!('elements' in element))
    return [`${element.id} [label=${text(element.label)}, ${LOOKS[element.kind]}];`];
  const head = `label=${text([element.label])}; ${LOOKS[element.kind]};`;
  return [
    `subgraph cluster_${element.id} {`,
    ...indented([head, ...element.elements.flatMap(draw)]),
    '}',
  ];
}

/** Graphviz reads both backslash codes and HTML entities in a label. */
function text(lines: readonly string[]): string {
  const escaped = lines.map((line) => line.replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;'));
  return `"${escaped.join('\\n')}"`;
}
