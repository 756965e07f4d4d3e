import type { Block } from '../types.js';
import { crossed } from './all2all.js';
import { blockOf } from './block.js';
import { checkOptions } from './options.js';
import {
  type FarmShape,
  fused,
  givesOutput,
  isRaw,
  keepsOrder,
  type NodeShape,
  pooledWorker,
  type BlockShape,
  blockShapeOf,
  takesContext,
} from './shape.js';

export interface OptimizeOptions {
  /** Also joins two farms in a row worker to worker, which changes who gets which item. */
  readonly all2all?: boolean;
}

/** A block that computes the same with fewer nodes. */
export function optimize<In, Out>(
  block: Block<In, Out>,
  options: OptimizeOptions = {},
): Block<In, Out> {
  const shape = blockShapeOf(block, 'optimize');
  checkOptions(shape.name, options, ['all2all']);
  return blockOf(rewritten(shape, options));
}

function rewritten(shape: BlockShape, options: OptimizeOptions): BlockShape {
  switch (shape.type) {
    case 'node':
      return shape;
    case 'feedback':
      return { ...shape, body: rewritten(shape.body, options) };
    case 'farm':
      return flattened({ ...shape, workers: shape.workers.map((w) => rewritten(w, options)) });
    case 'pipeline': {
      const stages: BlockShape[] = [];
      for (const stage of stagesOf(shape).map((each) => rewritten(each, options))) {
        const last = stages.pop();
        stages.push(...(last ? paired(last, stage, options) : [stage]));
      }
      return { ...shape, stages };
    }
  }
}

function stagesOf(shape: BlockShape): readonly BlockShape[] {
  return shape.type === 'pipeline' ? shape.stages.flatMap(stagesOf) : [shape];
}

/** Two adjacent stages, without the emitter or collector between them if it is redundant. */
function paired(
  first: BlockShape,
  second: BlockShape,
  options: OptimizeOptions,
): readonly BlockShape[] {
  if (
    isContextFree(first) &&
    givesOutput(first) &&
    isUnpooledFarm(second) &&
    isRelay(second.emitter)
  ) {
    return [{ ...second, emitter: first }];
  }
  if (!isUnpooledFarm(first) || first.collector === undefined) return [first, second];
  if (keepsOrder(first)) {
    const fuses = isContextFree(second) && givesOutput(first) && !isRaw(first.collector);
    return fuses ? [{ ...first, collector: fused(first.collector, second) }] : [first, second];
  }
  if (!isRelay(first.collector) || first.collect !== 'first_come') return [first, second];
  const isFarm = isUnpooledFarm(second) && isRelay(second.emitter);
  if (isFarm && options.all2all && !keepsOrder(second)) return crossed(first, second).stages;
  return [isFarm || isContextFree(second) ? { ...first, collector: undefined } : first, second];
}

/** A farm of farms, as one farm of all their workers. */
function flattened(outer: FarmShape): FarmShape {
  const inner = outer.workers.filter(isDefault);
  const workers = inner.flatMap((farm) => farm.workers);
  const fits =
    isDefault(outer) && inner.length === outer.workers.length && workers.every(isContextFree);
  return fits ? { ...outer, workers } : outer;
}

/** A function with no `ctx` can be moved, since it cannot observe its place in the graph. */
function isContextFree(shape: BlockShape): shape is NodeShape {
  if (shape.type !== 'node') return false;
  return shape.parts.every(({ form, code }) => form === 'function' && !takesContext(code));
}

function isRelay(end: NodeShape | undefined): boolean {
  return end?.parts.length === 0;
}

function isUnpooledFarm(shape: BlockShape): shape is FarmShape {
  return shape.type === 'farm' && pooledWorker(shape) === undefined;
}

function isDefault(shape: BlockShape): shape is FarmShape {
  if (!isUnpooledFarm(shape) || !isRelay(shape.emitter) || !isRelay(shape.collector)) return false;
  return shape.deal.emit === 'round_robin' && shape.collect === 'first_come';
}
