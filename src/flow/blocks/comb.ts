import { miswired } from '../errors.js';
import type { Block, Stage } from '../types.js';
import { blockOf } from './block.js';
import { fused, givesOutput, isRaw, type NodeShape, nodeShapeOf, takesInput } from './shape.js';

/** Two nodes as one, with no edge between them. */
export function comb<A, B, C>(first: Stage<A, B>, second: Stage<B, C>): Block<A, C>;
export function comb(first: unknown, second: unknown, ...more: unknown[]): unknown {
  if (more.length > 0) throw miswired('comb', 'takes two nodes', 'write comb(comb(a, b), c)');
  return blockOf(combined(nodeShapeOf(first, 'comb'), nodeShapeOf(second, 'comb')));
}

export function combined(first: NodeShape, second: NodeShape): NodeShape {
  const odd = [first, second].find(isRaw);
  if (odd) throw miswired(odd.name, 'is raw, so it cannot be combined', 'use pipeline()');
  if (!givesOutput(first)) throw miswired(first.name, 'is a sink', 'put it last in the comb');
  if (!takesInput(second)) throw miswired(second.name, 'is a source', 'put it first in the comb');
  return fused(first, second);
}
