import { miswired } from '../errors.js';
import type { Block, Stage } from '../types.js';
import { blockOf } from './block.js';
import { blockShapeOf } from './shape.js';

/** Connects stages from left to right. For more than eight, nest pipelines. */
export function pipeline<A, B>(...stages: [Stage<A, B>]): Block<A, B>;
export function pipeline<A, B, C>(...stages: [Stage<A, B>, Stage<B, C>]): Block<A, C>;
export function pipeline<A, B, C, D>(
  ...stages: [Stage<A, B>, Stage<B, C>, Stage<C, D>]
): Block<A, D>;
export function pipeline<A, B, C, D, E>(
  ...stages: [Stage<A, B>, Stage<B, C>, Stage<C, D>, Stage<D, E>]
): Block<A, E>;
export function pipeline<A, B, C, D, E, F>(
  ...stages: [Stage<A, B>, Stage<B, C>, Stage<C, D>, Stage<D, E>, Stage<E, F>]
): Block<A, F>;
export function pipeline<A, B, C, D, E, F, G>(
  ...stages: [Stage<A, B>, Stage<B, C>, Stage<C, D>, Stage<D, E>, Stage<E, F>, Stage<F, G>]
): Block<A, G>;
export function pipeline<A, B, C, D, E, F, G, H>(
  ...stages: [
    Stage<A, B>,
    Stage<B, C>,
    Stage<C, D>,
    Stage<D, E>,
    Stage<E, F>,
    Stage<F, G>,
    Stage<G, H>,
  ]
): Block<A, H>;
export function pipeline<A, B, C, D, E, F, G, H, I>(
  ...stages: [
    Stage<A, B>,
    Stage<B, C>,
    Stage<C, D>,
    Stage<D, E>,
    Stage<E, F>,
    Stage<F, G>,
    Stage<G, H>,
    Stage<H, I>,
  ]
): Block<A, I>;
export function pipeline(...given: unknown[]): unknown {
  const stages = given.map((stage) => blockShapeOf(stage, 'pipeline'));
  const [first] = stages;
  if (first === undefined) throw miswired('pipeline', 'has no stage', 'give it at least one');
  return blockOf({ type: 'pipeline', name: first.name, stages });
}
