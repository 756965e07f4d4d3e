import { MediaUrn } from '../../../caps/media-urn.js';
import { nameOfType } from '../../../caps/shorthand.js';

export interface ValueType {
  /** A media URN. */
  readonly type: string;
  readonly sequence: boolean;
}

export interface Port {
  /** An argument's name at the top of a vertex, and a node's at the bottom. */
  readonly id: string;
  readonly label: string;
  readonly value: ValueType | undefined;
}

export interface InputPort extends Port {
  readonly nodes: readonly string[];
}

export interface Vertex {
  readonly id: string;
  readonly kind: 'input' | 'step' | 'result';
  /** A step's name as in the plan, or else a node's. */
  readonly name: string;
  readonly title: string;
  readonly badge?: string;
  readonly detail?: string | undefined;
  readonly problem?: string | undefined;
  readonly inputs: readonly InputPort[];
  readonly outputs: readonly Port[];
  /** The index of the innermost box that it is in. */
  readonly box: number | null;
}

export interface Wire {
  readonly id: string;
  /** Indexes of vertices. */
  readonly from: number;
  readonly to: number;
  /** Undefined if it carries no value, and only makes one step wait for another. */
  readonly ports: { readonly node: string; readonly argument: string } | undefined;
}

export interface Box {
  readonly label: string;
  readonly parent: number | null;
}

/** A graph to draw, with no positions yet. */
export interface Drawing {
  readonly vertices: readonly Vertex[];
  readonly wires: readonly Wire[];
  /** A box comes before those inside it. */
  readonly boxes: readonly Box[];
}

export interface DrawnStep extends Omit<Vertex, 'id' | 'kind'> {
  /** The indexes of the steps that must end before it starts. */
  readonly after: readonly number[];
}

/** Joins steps by their nodes, and adds a vertex for each input and each result. */
export function connect(
  steps: readonly DrawnStep[],
  boxes: readonly Box[],
  typeOf: (node: string) => ValueType | undefined,
): Drawing {
  const vertices: Vertex[] = [];
  const ids = new Set<string>();
  function add(vertex: Omit<Vertex, 'id'>): number {
    let id = `${vertex.kind} ${vertex.name}`;
    if (ids.has(id)) id += ` ${vertices.length}`;
    ids.add(id);
    return vertices.push({ ...vertex, id }) - 1;
  }
  const end = (name: string) =>
    ({ name, title: name, inputs: [], outputs: [], box: null }) as const;

  const producers = new Map<string, number>();
  for (const step of steps) {
    const index = add({ ...step, kind: 'step' });
    for (const { id } of step.outputs) if (!producers.has(id)) producers.set(id, index);
  }
  const unread = new Set(producers.keys());
  const wires = new Map<string, Wire>();
  function wire(from: number, to: number, ports?: Wire['ports']): void {
    const id = `${vertices[from]!.id} ${ports?.node} ${vertices[to]!.id} ${ports?.argument}`;
    wires.set(id, { id, from, to, ports });
  }
  steps.forEach(({ inputs, after }, to) => {
    for (const { id: argument, nodes } of inputs) {
      for (const node of nodes) {
        unread.delete(node);
        if (!producers.has(node)) {
          const outputs = [{ id: node, label: '', value: typeOf(node) }];
          producers.set(node, add({ ...end(node), kind: 'input', outputs }));
        }
        wire(producers.get(node)!, to, { node, argument });
      }
    }
    for (const from of after) wire(from, to);
  });
  for (const node of unread) {
    // An included machine's nodes have a slash in their names, and are never results.
    if (node.includes('/')) continue;
    const inputs = [{ id: node, label: '', value: undefined, nodes: [node] }];
    const to = add({ ...end(node), kind: 'result', inputs });
    wire(producers.get(node)!, to, { node, argument: node });
  }
  return { vertices, wires: [...wires.values()], boxes };
}

/** One word where there is one, at the cost of the type's lesser tags. */
export function shortType({ type, sequence }: ValueType): string {
  const urn = MediaUrn.parse(type).without('output');
  const exact = nameOfType(urn);
  const word = exact.startsWith('media:')
    ? (urn.value('ext') ?? urn.value('fmt') ?? (urn.has('enc') ? 'text' : exact.slice(6)))
    : exact;
  return `${word === 'bytes' ? 'any' : word}${sequence ? '[]' : ''}`;
}

export function fullType({ type, sequence }: ValueType): string {
  return `${sequence ? 'sequence of ' : ''}${type}`;
}
