import { indented } from '../format.js';
import { type DiagramElement, verticesOf } from './elements.js';

const SHAPES = { input: ['([', '])'], step: ['(', ')'], output: ['[[', ']]'] };

export function drawMermaid(elements: readonly DiagramElement[]): string[] {
  const edges = verticesOf(elements).flatMap(({ id, edges }) =>
    edges.map(({ from, label, live }) => {
      return `${from} ${live ? '==>' : '-->'}${label && `|${text([label])}|`} ${id}`;
    }),
  );
  return ['flowchart TD', ...indented([...elements.flatMap(draw), ...edges])];
}

function draw(element: DiagramElement): string[] {
  if (!('elements' in element))
    return [element.id + SHAPES[element.kind].join(text(element.label))];
  return [
    `subgraph ${element.id} [${text([element.label])}]`,
    ...indented(element.elements.flatMap(draw)),
    'end',
    ...(element.kind === 'chain' ? [`style ${element.id} fill:none,stroke-dasharray:4`] : []),
  ];
}

/** Mermaid finds HTML, Markdown and directives in a label, so only what is harmless stays as it is. */
const UNSAFE = /[^\p{L}\p{N} ,=:_-]|:(?! )|(?<![a-z\d])_|_(?![a-z\d])|(?<=direction) /giu;
/** Mermaid finds icons and formulas after decoding, so an invisible character splits those. */
const FOUND_LATER = /(?<=:)(?=fa-)|(?<=\$)(?=\$)/g;

function text(lines: readonly string[]): string {
  const escape = (line: string): string =>
    line.replace(FOUND_LATER, '\u2060').replace(UNSAFE, (each) => `#${each.codePointAt(0)};`);
  return `"${lines.map(escape).join('<br>')}"`;
}
