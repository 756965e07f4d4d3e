import { indented } from '../words.js';
import { type Part, verticesOf } from './parts.js';

const SHAPES = { input: ['([', '])'], step: ['(', ')'], output: ['[[', ']]'] };

export function drawMermaid(parts: readonly Part[]): string[] {
  const edges = verticesOf(parts).flatMap(({ id, edges }) =>
    edges.map(({ from, label, live }) => {
      return `${from} ${live ? '==>' : '-->'}${label && `|${text([label])}|`} ${id}`;
    }),
  );
  return ['flowchart TD', ...indented([...parts.flatMap(draw), ...edges])];
}

function draw(part: Part): string[] {
  if (!('parts' in part)) return [part.id + SHAPES[part.kind].join(text(part.label))];
  return [
    `subgraph ${part.id} [${text([part.label])}]`,
    ...indented(part.parts.flatMap(draw)),
    'end',
    ...(part.kind === 'chain' ? [`style ${part.id} fill:none,stroke-dasharray:4`] : []),
  ];
}

/** Mermaid finds HTML, Markdown and directives in a label, so only what is harmless stays as it is. */
const UNSAFE = /[^\p{L}\p{N} ,=:_-]|:(?! )|(?<![a-z\d])_|_(?![a-z\d])|(?<=direction) /giu;
/** It looks for icons and formulas after decoding, so those are split by an invisible character. */
const FOUND_LATER = /(?<=:)(?=fa-)|(?<=\$)(?=\$)/g;

function text(lines: readonly string[]): string {
  const escape = (line: string): string =>
    line.replace(FOUND_LATER, '\u2060').replace(UNSAFE, (each) => `#${each.codePointAt(0)};`);
  return `"${lines.map(escape).join('<br>')}"`;
}
