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

interface OutputPort extends Port {
  /** Its name in the cap. */
  readonly output?: string | null;
}

interface InputPort extends Port {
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
  readonly outputs: readonly OutputPort[];
  /** The index of the innermost box that it is in. */
  readonly box: number | null;
}

export interface Wire {
  readonly id: string;
  /** Indexes of vertices. */
  readonly from: number;
  readonly to: number;
  /** Without these it joins the vertices themselves. */
  readonly ports?: { readonly node: string; readonly argument: string };
  readonly label?: string;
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

/** Steps with no target may share a name. `earlier` counts those that are written before this one. */
export function vertexId(kind: Vertex['kind'], name: string, earlier = 0): string {
  return earlier === 0 ? `${kind} ${name}` : `${kind} ${name} ${earlier}`;
}

/** The index of the vertex with this id, or of the one that the wire with this id leads to. */
export function vertexAt({ vertices, wires }: Drawing, id: string | undefined): number {
  return wires.find((wire) => wire.id === id)?.to ?? vertices.findIndex((each) => each.id === id);
}

/** The name of the step that an id stands for, if it is a step's. */
export function stepIn(id: string | undefined): string | undefined {
  return /^step (\S+)( \d+)?$/.exec(id ?? '')?.[1];
}

/** A type in one word, such as `pdf` or `text[]`, which may leave out some of its tags. */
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
