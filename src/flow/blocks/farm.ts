import { miswired } from '../errors.js';
import { type Block, COLLECTS, EMITS, type FarmOptions, type Stage } from '../types.js';
import { blockOf } from './block.js';
import { checkChoice, checkOptions, NODE_KEYS } from './options.js';
import {
  type UserFunction,
  type EmitPolicy,
  type FarmShape,
  givesOutput,
  isRaw,
  keepsOrder,
  type NodeShape,
  nodeShapeOf,
  RELAY,
  type BlockShape,
  blockShapeOf,
  takesInput,
} from './shape.js';

const KEYS = [
  ...NODE_KEYS,
  ...'workers emit key prefetch collect ordered emitter collector'.split(' '),
];
const DEFAULT_WORKERS = 4;

/** One stage, which is copied, or a list with one for each worker. */
type Workers<In, Out> = Stage<In, Out> | readonly Stage<In, Out>[];
type Gathered<Out> = Out extends readonly unknown[] | ArrayBufferView ? Out : Out[];
type DefaultEnds = { readonly emitter?: false; readonly collector?: false };
type Gathers = { readonly collect: 'gather' };

/** An emitter, workers and a collector. An end that is `false` is left out. */
export function farm<In, Out>(
  workers: Workers<In, Out>,
  options: FarmOptions<In> & Gathers & DefaultEnds,
): Block<In, Gathered<Out>>;
export function farm<In, Out>(
  workers: Workers<In, Out>,
  options?: (FarmOptions<In> & DefaultEnds) | number,
): Block<In, Out>;
export function farm<In, Out, First = In, Last = Out>(
  workers: Workers<In, Out>,
  options: FarmOptions<In> &
    Gathers & { emitter?: Stage<First, In>; collector: Stage<Gathered<Out>, Last> },
): Block<First, Last>;
export function farm<In, Out, First = In, Last = Out>(
  workers: Workers<In, Out>,
  options: FarmOptions<In> & {
    emitter?: Stage<First, In> | false;
    collector?: Stage<Out, Last> | false;
  },
): Block<First, Last>;
export function farm(given: unknown, how: AnyFarmOptions | number = {}): unknown {
  const options: AnyFarmOptions = typeof how === 'number' ? { workers: how } : how;
  const kinds = (Array.isArray(given) ? given : [given]).map((each) => blockShapeOf(each, 'farm'));
  const [first] = kinds;
  if (first === undefined) throw miswired('farm', 'has no worker', 'give it at least one');
  checkOptions(first.name, options, KEYS);
  const { name = first.name, capacity, batch, workers: count } = options;
  if (Array.isArray(given) && (count ?? kinds.length) !== kinds.length) {
    throw miswired(name, `lists ${kinds.length} workers but asks for ${count}`, 'remove `workers`');
  }
  const shape: FarmShape = {
    type: 'farm',
    name,
    capacity,
    batch,
    workers: Array.isArray(given) ? kinds : Array<BlockShape>(count ?? DEFAULT_WORKERS).fill(first),
    deal: emitPolicyOf(name, options),
    collect: collectOf(name, options),
    emitter: endOf(name, options.emitter, takesInput(first)),
    collector: endOf(name, options.collector, givesOutput(first)),
  };
  checkEnds(shape, kinds);
  return blockOf(shape);
}

type AnyFarmOptions = FarmOptions<never> & {
  readonly emitter?: unknown;
  readonly collector?: unknown;
};

function endOf(name: string, given: unknown, isNeeded: boolean): NodeShape | undefined {
  if (given === undefined) return isNeeded ? RELAY : undefined;
  return given === false ? undefined : nodeShapeOf(given, name);
}

function emitPolicyOf(
  name: string,
  { key, prefetch, emit = key ? 'key' : 'round_robin' }: AnyFarmOptions,
): EmitPolicy {
  checkChoice(name, 'emit', emit, EMITS);
  if (emit === 'key' ? typeof key !== 'function' : key !== undefined) {
    const fix = "give `key: (item) => …`, with no `emit` or with 'key'";
    throw miswired(name, `has a \`key\` that does not fit emit '${emit}'`, fix);
  }
  if (prefetch !== undefined && emit !== 'on_demand') {
    throw miswired(name, `has \`prefetch\` with emit '${emit}'`, "add `emit: 'on_demand'`");
  }
  return { emit, key: key as UserFunction | undefined, prefetch };
}

function collectOf(name: string, options: AnyFarmOptions): FarmShape['collect'] {
  const { emit, ordered, collect = 'first_come' } = options;
  checkChoice(name, 'collect', collect, COLLECTS);
  if (collect === 'gather' && emit !== 'scatter') {
    throw miswired(name, 'gathers what was never scattered', "add `emit: 'scatter'`");
  }
  if (ordered && collect === 'round_robin') {
    throw miswired(name, "is both ordered and collected by 'round_robin'", 'remove one of the two');
  }
  return ordered && collect === 'first_come' ? 'ordered' : collect;
}

function checkEnds(farm: FarmShape, kinds: readonly BlockShape[]): void {
  const { name, emitter, collector, collect } = farm;
  const ends = (shape: BlockShape): string => `${takesInput(shape)} ${givesOutput(shape)}`;
  if (new Set(kinds.map(ends)).size > 1) {
    throw miswired(name, 'mixes sources, sinks and other workers', 'give each kind its own farm');
  }
  if (collect !== 'first_come' && collector === undefined) {
    const fix = 'keep the collector, with workers that are no sinks, or collect first come';
    throw miswired(name, `has no collector to do '${collect}'`, fix);
  }
  if (!keepsOrder(farm)) return;
  if (emitter === undefined) {
    throw miswired(name, 'has no emitter to note the order', 'keep the emitter');
  }
  if (kinds.some((kind) => kind.type !== 'node' || isRaw(kind))) {
    const fix = 'use a function or a class, and join several with comb()';
    throw miswired(name, 'keeps order, so its worker must take one item at a time', fix);
  }
}
