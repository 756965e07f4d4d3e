/** Every text here is one line with no control characters. Only ids are free of users' text. */
export interface DiagramVertex {
  readonly kind: 'input' | 'step' | 'output';
  readonly id: string;
  /** The whole vertex as one line, with a step in machine notation. */
  readonly line: string;
  /** The lines of its label, with a step's constants and policy. */
  readonly label: readonly string[];
  readonly edges: readonly DiagramEdge[];
}

/** An edge into a vertex. `node` names the value that it carries. */
export interface DiagramEdge {
  readonly from: string;
  readonly node: string;
  readonly label: string;
  readonly live: boolean;
  /** The edge closes a loop of a flow, so it may come from a later vertex. */
  readonly isBack?: boolean;
}

interface Box {
  readonly kind: 'map' | 'chain';
  readonly id: string;
  readonly label: string;
  readonly elements: readonly DiagramElement[];
}

export type DiagramElement = DiagramVertex | Box;

export function verticesOf(elements: readonly DiagramElement[]): DiagramVertex[] {
  return elements.flatMap((element) =>
    'elements' in element ? verticesOf(element.elements) : [element],
  );
}
