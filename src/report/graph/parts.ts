/** Every text here is one line with no control characters. Only ids are free of users' text. */
export interface Vertex {
  readonly kind: 'input' | 'step' | 'output';
  readonly id: string;
  /** All of it in a line, with a step as it could be written. */
  readonly line: string;
  /** What it is, with a step's constants and policy. */
  readonly label: readonly string[];
  readonly edges: readonly Edge[];
}

/** A node on its way into a vertex. */
export interface Edge {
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
  readonly parts: readonly Part[];
}

export type Part = Vertex | Box;

export function verticesOf(parts: readonly Part[]): Vertex[] {
  return parts.flatMap((part) => ('parts' in part ? verticesOf(part.parts) : [part]));
}
