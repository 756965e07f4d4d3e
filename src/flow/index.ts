export { all2all } from './blocks/all2all.js';
export { asCap, type CapTypes } from './blocks/block.js';
export { comb } from './blocks/comb.js';
export { farm } from './blocks/farm.js';
export { feedback } from './blocks/feedback.js';
export { factory, fromIterable, node, raw, sink, source, toList } from './blocks/nodes.js';
export { optimize, type OptimizeOptions } from './blocks/optimize.js';
export { pipeline } from './blocks/pipeline.js';
export type { NodeFailure } from './errors.js';
export { check, draw, explain } from './inspect.js';
export { type NodeStatistics, type Report, run, type RunOptions } from './run.js';
export type { Runtime } from './runtimes.js';
export { type FlowSession, session } from './session.js';
export { SKIP } from './types.js';
export type {
  Block,
  Context,
  EdgeOptions,
  FarmOptions,
  Graph,
  Instance,
  NodeOptions,
  None,
  RawContext,
  Received,
  Skip,
  Stage,
} from './types.js';
