import { miswired } from '../errors.js';
import type { Block, Stage } from '../types.js';
import { blockOf } from './block.js';
import { combined } from './comb.js';
import { checkOptions } from './options.js';
import {
  type FarmShape,
  isRaw,
  keepsOrder,
  type NodeShape,
  nodeShapeOf,
  type PipelineShape,
  type BlockShape,
  blockShapeOf,
} from './shape.js';

/**
 * Joins two farms worker to worker, and deals by the right farm's `emit`. `R` follows each left
 * worker and `G` precedes each right one. With `merge` they are one node between the farms.
 */
export function all2all<A, B, E>(
  left: Block<A, B>,
  right: Block<B, E>,
  options?: { readonly merge?: boolean },
): Block<A, E>;
export function all2all<A, B, D, E>(
  left: Block<A, B>,
  right: Block<D, E>,
  options: { readonly merge?: boolean } & (
    | { readonly R: Stage<B, D>; readonly G?: never }
    | { readonly G: Stage<B, D>; readonly R?: never }
  ),
): Block<A, E>;
export function all2all<A, B, C, D, E>(
  left: Block<A, B>,
  right: Block<D, E>,
  options: { readonly R: Stage<B, C>; readonly G: Stage<C, D>; readonly merge?: boolean },
): Block<A, E>;
export function all2all(
  left: unknown,
  right: unknown,
  options: { R?: unknown; G?: unknown; merge?: boolean } = {},
): unknown {
  const [from, to] = [farmOf(left, 'collector'), farmOf(right, 'emitter')];
  checkOptions(from.name, options, ['R', 'G', 'merge']);
  const [R, G] = [options.R, options.G].map((end) =>
    end === undefined ? undefined : nodeShapeOf(end, 'all2all'),
  );
  return blockOf(crossed(from, to, R, G, options.merge));
}

export function crossed(
  left: FarmShape,
  right: FarmShape,
  R?: NodeShape,
  G?: NodeShape,
  merge = false,
): PipelineShape {
  const middle = merge ? (R && G ? combined(R, G) : (R ?? G)) : undefined;
  const lefts = left.workers.map((worker) => (R && !merge ? joined(worker, R) : worker));
  const rights = right.workers.map((worker) => (G && !merge ? joined(G, worker) : worker));
  const stages: BlockShape[] = [
    { ...left, workers: lefts, collector: undefined },
    ...(middle ? [middle] : []),
    { ...right, workers: rights, emitter: undefined, crossed: !merge },
  ];
  const ends = [R && 'R', G && 'G'].filter(Boolean).join(' and ') || 'neither R nor G';
  const note = `all2all ${left.name}, ${right.name}: ${merge ? 'merged' : 'not merged'}, with ${ends}`;
  return { type: 'pipeline', name: left.name, stages, note };
}

function joined(first: BlockShape, second: BlockShape): BlockShape {
  const fuses = first.type === 'node' && second.type === 'node' && ![first, second].some(isRaw);
  return fuses
    ? combined(first, second)
    : { type: 'pipeline', name: first.name, stages: [first, second] };
}

function farmOf(block: unknown, lost: 'emitter' | 'collector'): FarmShape {
  const shape = blockShapeOf(block, 'all2all');
  if (shape.type !== 'farm') {
    throw miswired(shape.name, 'is no farm, and all2all joins two', 'wrap it in farm()');
  }
  if (keepsOrder(shape) || (lost === 'collector' && shape.collect !== 'first_come')) {
    const problem = `needs its ${lost} for '${shape.collect}', and all2all removes that`;
    throw miswired(shape.name, problem, 'join the farms with pipeline()');
  }
  if (shape[lost]?.parts.length) {
    const fix = `pass it to all2all as ${lost === 'collector' ? 'R' : 'G'}`;
    throw miswired(shape.name, `has its own ${lost}, which all2all would remove`, fix);
  }
  return shape;
}
