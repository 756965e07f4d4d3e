import type { EmitPolicy, FarmShape, NodePart } from '../blocks/shape.js';

export const DEFAULT_CAPACITY = 1024;
/** Used where the default would block a valid graph: for feedback edges and read-ahead buffers. */
export const LARGE_CAPACITY = 1024 * DEFAULT_CAPACITY;

export interface WiredNode {
  readonly id: number;
  readonly name: string;
  /** The farms that it is in, by name, the outermost first. */
  readonly farms: readonly string[];
  /** Its number in the innermost farm of which it is a worker. */
  readonly worker: number | undefined;
  readonly parts: readonly NodePart[];
  /** How it shares out what it sends, and what it feeds back. */
  readonly deal: EmitPolicy;
  readonly dealBack: EmitPolicy;
  readonly collect: FarmShape['collect'];
  /** Set for a pool: how many calls run at once, and whether their results keep order. */
  readonly pool: { readonly width: number; readonly ordered: boolean } | undefined;
  /** The `threads` and `processes` runtimes move the node to a worker. */
  readonly movable: boolean;
}

export type WiringRule = '1-1' | '1xN' | 'Nx1' | 'N-N' | 'NxM' | 'farm';

export interface WiredEdge {
  readonly id: number;
  readonly from: number;
  readonly to: number;
  readonly rule: WiringRule;
  /**
   * An `order` edge tells a collector which worker got each item. That worker's edge is `tagged`:
   * it shows where the results of one item end.
   */
  readonly kind: 'data' | 'feedback' | 'order' | 'tagged';
  readonly capacity: number;
  readonly hasUserCapacity: boolean;
  readonly batch: number;
}

export interface WiredLoop {
  readonly name: string;
  readonly nodes: readonly number[];
  /** The edges that begin and end in it, and those of them that lead back. */
  readonly inner: readonly number[];
  readonly back: readonly number[];
}

/** A block with every copy made and every edge drawn. Ids are positions in these lists. */
export interface WiredGraph {
  readonly nodes: readonly WiredNode[];
  readonly edges: readonly WiredEdge[];
  readonly loops: readonly WiredLoop[];
  readonly notes: readonly string[];
}

export function isSource({ parts }: WiredNode): boolean {
  return parts[0]?.form === 'source';
}
