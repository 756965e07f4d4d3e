import { miswired } from '../errors.js';
import type { CollectMode, EdgeOptions, EmitMode } from '../types.js';

/** The number is the format's version, since another copy of the library may have built a shape. */
export const SHAPE = Symbol.for('capdag.flow.shape.1');

const TAKES_NOTHING = /^(async\s*)?(function\b)?[\w$\s]*\(\s*\)/;
const DEFINES_HANDLER = /(?<![.\w$])onItem\s*[(:,}]/;

export type UserFunction = (...args: unknown[]) => unknown;

/** One piece of the user's code. A node has several if it is a `comb`. */
export interface NodePart {
  readonly form: 'function' | 'class' | 'factory' | 'raw' | 'source';
  readonly code: UserFunction;
  readonly isSink?: boolean;
  /** The part cannot move to a worker, since it holds a list, a stream or the like. */
  readonly stays?: boolean;
  /** The part is a source that was given a stream, or another async iterable. */
  readonly readsStream?: boolean;
  /** The part's promises wait for a session's caller, which does not count as work. */
  readonly wait?: 'outside';
}

/** How items are shared out over several edges. */
export interface EmitPolicy {
  readonly emit: EmitMode;
  readonly key?: UserFunction | undefined;
  readonly prefetch?: number | undefined;
}

interface NamedShape extends EdgeOptions {
  readonly name: string;
}

export interface NodeShape extends NamedShape {
  readonly type: 'node';
  /** A node with no parts passes its items on unchanged. */
  readonly parts: readonly NodePart[];
}

export interface FarmShape extends NamedShape {
  readonly type: 'farm';
  readonly workers: readonly BlockShape[];
  readonly deal: EmitPolicy;
  readonly collect: CollectMode | 'ordered';
  /** Without an emitter or a collector, the workers connect directly to the neighbouring stage. */
  readonly emitter: NodeShape | undefined;
  readonly collector: NodeShape | undefined;
  /** Connects every output of the previous stage to every worker, even if their counts are equal. */
  readonly crossed?: boolean;
}

export interface PipelineShape extends NamedShape {
  readonly type: 'pipeline';
  readonly stages: readonly BlockShape[];
  /** For `explain`: the case of `all2all` that built this pipeline. */
  readonly note?: string;
}

export interface FeedbackShape extends NamedShape {
  readonly type: 'feedback';
  readonly body: BlockShape;
}

/** What a block is made of: plain data, and the user's functions. */
export type BlockShape = NodeShape | FarmShape | PipelineShape | FeedbackShape;

export const RELAY: NodeShape = { type: 'node', name: 'relay', parts: [] };

export function single(name: string, part: NodePart): NodeShape {
  return { type: 'node', name, parts: [part] };
}

export function shapeIn(value: unknown): BlockShape | undefined {
  return (value as { [SHAPE]?: BlockShape } | null | undefined)?.[SHAPE];
}

/** The shape of a block, a function or a class that was given to `owner`. */
export function blockShapeOf(stage: unknown, owner: string): BlockShape {
  const shape = shapeIn(stage);
  if (shape !== undefined) return shape;
  if (typeof stage !== 'function') {
    const what = stage === null || stage === undefined ? String(stage) : `a ${typeof stage}`;
    const fix =
      'onItem' in Object(stage)
        ? 'each worker needs an instance of its own: give it the class, or factory(() => instance)'
        : 'give it a function, a class or a block; data and streams go in source() or sink()';
    throw miswired(owner, `was given ${what.replace('a object', 'an object')}`, fix);
  }
  const code = stage as UserFunction;
  return single(code.name || 'node', { form: formOf(code), code });
}

/** Judges by the source text, since a function cannot be called to find out without an item. */
export function formOf(code: UserFunction): NodePart['form'] {
  const text = String(code);
  const hasMethod = typeof (code.prototype as { onItem?: unknown })?.onItem === 'function';
  if (hasMethod || /^class\b/.test(text)) return 'class';
  return TAKES_NOTHING.test(text) && DEFINES_HANDLER.test(text) ? 'factory' : 'function';
}

/** The second parameter of a built-in such as `JSON.parse` is not for `ctx`. */
export function takesContext(code: UserFunction): boolean {
  const isBuiltIn = String(code).endsWith('{ [native code] }') && !code.name.startsWith('bound ');
  return code.length > 1 && !isBuiltIn;
}

export function nodeShapeOf(stage: unknown, owner: string): NodeShape {
  const shape = blockShapeOf(stage, owner);
  if (shape.type === 'node') return shape;
  const problem = `takes a single node, and \`${shape.name}\` is a ${shape.type}`;
  throw miswired(owner, problem, 'give it a function, a class or a comb(), or use pipeline()');
}

export function childrenOf(shape: BlockShape): readonly BlockShape[] {
  if (shape.type === 'node') return [];
  if (shape.type === 'pipeline') return shape.stages;
  if (shape.type === 'feedback') return [shape.body];
  return [shape.emitter ?? [], shape.workers, shape.collector ?? []].flat();
}

export function takesInput(shape: BlockShape): boolean {
  if (shape.type === 'node') return shape.parts[0]?.form !== 'source';
  return takesInput(childrenOf(shape)[0]!);
}

export function givesOutput(shape: BlockShape): boolean {
  if (shape.type === 'node') return shape.parts.at(-1)?.isSink !== true;
  return givesOutput(childrenOf(shape).at(-1)!);
}

export function isRaw(shape: BlockShape): boolean {
  return shape.type === 'node' && shape.parts[0]?.form === 'raw';
}

/** The two nodes as one. */
export function fused(first: NodeShape, second: NodeShape): NodeShape {
  if (first.parts.length === 0) return second;
  return {
    ...first,
    name: `${first.name}+${second.name}`,
    parts: [first.parts, second.parts].flat(),
  };
}

/** Whether the collector needs to know the order in which items were dealt. */
export function keepsOrder({ collect }: FarmShape): boolean {
  return collect === 'ordered' || collect === 'gather';
}

/** The worker, if the farm is many calls of one async function and nothing more. */
export function pooledWorker(farm: FarmShape): NodeShape | undefined {
  const { workers, deal, collect, emitter, collector } = farm;
  const [worker] = workers;
  if (worker?.type !== 'node' || workers.some((each) => each !== worker)) return undefined;
  const [part, more] = worker.parts;
  const isAsync = Object.prototype.toString.call(part?.code) === '[object AsyncFunction]';
  const fits =
    isAsync &&
    !more &&
    part?.form === 'function' &&
    !takesContext(part.code) &&
    (deal.emit === 'round_robin' || deal.emit === 'on_demand') &&
    (collect === 'first_come' || collect === 'ordered') &&
    emitter?.parts.length === 0 &&
    (part.isSink || collector?.parts.length === 0);
  return fits ? worker : undefined;
}
