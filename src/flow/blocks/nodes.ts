import { miswired } from '../errors.js';
import type {
  Block,
  Context,
  Instance,
  NodeFunction,
  NodeOptions,
  None,
  RawContext,
  Skip,
  Stage,
  Unwrapped,
} from '../types.js';
import { blockOf } from './block.js';
import { checkOptions, NODE_KEYS } from './options.js';
import {
  type UserFunction,
  formOf,
  type NodeShape,
  nodeShapeOf,
  type NodePart,
  SHAPE,
  shapeIn,
  single,
} from './shape.js';
import { isWritable, readerOf, type Writable, writerOf } from './streams.js';

type Items<Out> = Iterable<Out | Skip> | AsyncIterable<Out | Skip>;
type Made<In, Out> = Instance<In, Out> | NodeFunction<In, Out>;
type SourceFunction<Out> = (
  ctx: Context<Out>,
) => Items<Out> | PromiseLike<Items<Out> | void> | void;

/** Names a function or a class, or sets its edges. A function stays callable. */
export function node<In, Out, F>(
  run: F & NodeFunction<In, Out> & Unwrapped,
  options?: NodeOptions,
): Block<In, Out> & CallSignature<F>;
export function node<In, Out>(stage: Stage<In, Out>, options?: NodeOptions): Block<In, Out>;
export function node(stage: unknown, options: NodeOptions = {}): unknown {
  return wrap(nodeShapeOf(stage, 'node'), options);
}

type CallSignature<F> = F extends (...args: infer A) => infer R ? (...args: A) => R : unknown;

/** For `sink`: opens a stream when the run starts. */
export function factory<In = string | Uint8Array>(
  open: (index: number) => Writable | Promise<Writable>,
  options?: NodeOptions,
): Block<In, never>;
/** Calls `make` once for each worker, with that worker's number. */
export function factory<In, Out>(
  make: (index: number) => Made<In, Out> | Promise<Made<In, Out>>,
  options?: NodeOptions,
): Block<In, Out>;
export function factory(make: unknown, options: NodeOptions = {}): unknown {
  return wrap(formedAs('factory', make), options);
}

/** A node that reads its inputs itself. */
export function raw<In, Out>(
  run: (ctx: RawContext<In, Out>) => PromiseLike<void> | void,
  options: NodeOptions = {},
): Block<In, Out> {
  return wrap(formedAs('raw', run), options) as Block<In, Out>;
}

/** A node with no input: an iterable, a stream, or a function that returns one or sends. */
export function source<Out, F>(
  produce: F & SourceFunction<Out>,
  options?: NodeOptions,
): Block<None, Out> & CallSignature<F>;
export function source<Out>(items: Items<Out>, options?: NodeOptions): Block<None, Out>;
export function source(from: unknown, options: NodeOptions = {}): unknown {
  if (typeof from === 'function') return wrap(formedAs('source', from), options);
  const readsStream = Symbol.asyncIterator in Object(from);
  return wrap(
    single('source', { form: 'source', code: readerOf(from), stays: true, readsStream }),
    options,
  );
}

export function fromIterable<Out>(items: Items<Out>): Block<None, Out> {
  return source(items, { name: 'fromIterable' });
}

/** A node with no output: a function, a class, a raw node or a writable stream. */
export function sink<In, F>(
  consume: F & ((item: In, ctx: Context<never>) => unknown) & Unwrapped,
  options?: NodeOptions,
): Block<In, None> & CallSignature<F>;
export function sink<In>(stage: Stage<In, unknown>, options?: NodeOptions): Block<In, None>;
export function sink<In = string | Uint8Array>(
  stream: Writable,
  options?: NodeOptions,
): Block<In, None>;
export function sink(to: unknown, options: NodeOptions = {}): unknown {
  const shape: NodeShape = isWritable(to)
    ? single('sink', { form: 'factory', code: writerOf(to), stays: true })
    : nodeShapeOf(to, 'sink');
  const parts = shape.parts.with(-1, { ...shape.parts.at(-1)!, isSink: true });
  return wrap({ ...shape, name: shape.name === 'node' ? 'sink' : shape.name, parts }, options);
}

/** A sink that keeps what it gets in `items`. */
export function toList<In>(): Block<In, None> & { readonly items: In[] } {
  const items: unknown[] = [];
  const code = (item: unknown): unknown => items.push(item);
  const shape = single('toList', { form: 'function', code, isSink: true, stays: true });
  return Object.freeze({ [SHAPE]: shape, items }) as never;
}

function formedAs(form: NodePart['form'], code: unknown): NodeShape {
  if (typeof code !== 'function' || shapeIn(code)) {
    throw miswired(form, 'takes a plain function', `write ${form}(fn), with fn not wrapped`);
  }
  if (formOf(code as UserFunction) === 'class') {
    const fix = form === 'factory' ? 'use the class as it is' : `give ${form}() a function`;
    throw miswired(code.name || form, `is a class, which ${form}() cannot call`, fix);
  }
  return single(code.name || form, { form, code: code as UserFunction });
}

function wrap(shape: NodeShape, options: NodeOptions): unknown {
  checkOptions(shape.name, options, NODE_KEYS);
  const named = { ...shape, ...options, name: options.name ?? shape.name };
  const [{ form, code }, more] = shape.parts as [NodePart, NodePart?];
  if (more || (form !== 'function' && form !== 'source')) return blockOf(named);
  return Object.freeze(Object.assign(code.bind(undefined), { [SHAPE]: named }));
}
