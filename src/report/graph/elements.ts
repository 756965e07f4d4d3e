/** Every text here is one line with no control characters. Only ids are free of users' text. */
export interface DiagramVertex {
  readonly kind: 'input' | 'step' | 'output';
  readonly id: string;
  /** All of it in a line, with a step as it could be written. */
  readonly line: string;
  /** What it is, with a step's constants and policy. */
  readonly label: readonly string[];
  readonly edges: readonly DiagramEdge[];
}

/** A node on its way into a vertex. */
export interface DiagramEdge {
  readonly from: string;
  readonly node: string;
  readonly label: string;
  readonly live: boolean;
  /** It closes a loop of a flow, and so may come from a later vertex. */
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
