/* A module may load another copy of this library than the one that runs it: symbols are shared. */

/** Return it, yield it or send it, and nothing goes on. */
export const SKIP: unique symbol = Symbol.for('capdag.flow.skip');
export type Skip = typeof SKIP;

declare const TYPES: unique symbol;
declare const NONE: unique symbol;

/** The input of a source, and the output of a sink. */
export interface None {
  readonly [NONE]: true;
}

/** An immutable piece of a graph, which takes items of type `In` and gives items of type `Out`. */
export interface Block<In, Out> {
  readonly [TYPES]: (input: In) => Out;
}

/** A block with no open end. */
export type Graph = Block<None, None>;

/** Await it to go no faster than the readers. */
export type Backpressure = PromiseLike<void> | void;

/** What a node can do while it runs. `Back` is the type of what it feeds back. */
export interface Context<Out = unknown, Back = unknown> {
  readonly name: string;
  /** Its number among the workers of its farm. */
  readonly index: number;
  /** The input that the current item came from. */
  readonly source: number;
  /** The current item came round a loop. */
  readonly isFeedback: boolean;
  readonly outputs: number;
  /** Aborted when the run is cancelled, and for a source when it should end. */
  readonly signal: AbortSignal;
  readonly send: ((item: Out | Skip, options: { readonly to: number }) => Backpressure) &
    ((item: Out | Skip) => Backpressure);
  readonly to: (output: number, item: Out | Skip) => Backpressure;
  readonly broadcast: (item: Out | Skip) => Backpressure;
  /** From the last stage of a `feedback` block to its first. */
  readonly feedback: (item: Back | Skip) => Backpressure;
  /** Hands on what was sent, without waiting for a batch to fill. */
  readonly flush: () => Backpressure;
  /** Ends this node after the current item. */
  readonly stop: () => void;
}

export interface Received<In> {
  readonly source: number;
  readonly item: In;
}

export interface RawContext<In = unknown, Out = unknown> extends Context<Out> {
  /** The next item, of one input or of any. Nothing once that, or every one, has ended. */
  readonly receive: (source?: number) => Promise<Received<In> | undefined>;
  readonly inputs: () => AsyncIterable<Received<In>>;
}

type Yields<Out> = Generator<Out | Skip, unknown> | AsyncGenerator<Out | Skip, unknown>;
type NodeResult<Out> = Yields<Out> | PromiseLike<Out | Skip | void> | Out | Skip | void;
type HookResult<Out> = Yields<Out> | PromiseLike<void> | void;

/** It returns or yields what goes on. If it declares `ctx`, it may send instead. */
export type NodeFunction<In, Out> = ((
  item: In,
  ctx: Context<Out>,
) => NodeResult<Out> | Instance<In, Out>) &
  NoInfer<Returning<In, Out> | Sending<In, Out> | Making<In, Out>>;

/* Returning and sending are separate types, or the `void` of `NodeResult` would allow `undefined`. */
type Returning<In, Out> = (item: In, ctx: Context<Out>) => PromiseLike<Out | Skip> | Out | Skip;
type Sending<In, Out> = (item: In, ctx: Context<Out>) => HookResult<Out> | Skip;
type Making<In, Out> = (item: In, ctx: Context<Out>) => Instance<In, Out>;

/** The state of one worker. */
export interface Instance<In, Out> extends Hooks<Out> {
  readonly onItem: NodeFunction<In, Out>;
}

/** The same, under the name that it has in Tolquane. */
interface CallableInstance<In, Out> extends Hooks<Out> {
  readonly call: NodeFunction<In, Out>;
}

interface Hooks<Out> {
  readonly onStart?: (ctx: Context<Out>) => HookResult<Out>;
  readonly onEnd?: (ctx: Context<Out>) => HookResult<Out>;
}

/** A wrapped function is callable, but its types are those of its block. */
export interface Unwrapped {
  readonly [TYPES]?: never;
}

export type Stage<In, Out> =
  | Block<In, Out>
  | (NodeFunction<In, Out> & Unwrapped)
  | (new () => Instance<In, Out> | CallableInstance<In, Out>);

export interface EdgeOptions {
  /** How many items may wait or be at work before their sender is held back. */
  readonly capacity?: number;
  /** The most items that are handed over at a time. */
  readonly batch?: number;
}

/** `capacity` and `batch` are those of the edges into the node. */
export interface NodeOptions extends EdgeOptions {
  readonly name?: string;
}

export const EMITS = ['round_robin', 'broadcast', 'scatter', 'on_demand', 'key'] as const;
export const COLLECTS = ['first_come', 'round_robin', 'gather'] as const;
export type EmitMode = (typeof EMITS)[number];
export type CollectMode = (typeof COLLECTS)[number];

/** `capacity` and `batch` are those of the edges to and from the workers. */
export interface FarmOptions<In> extends NodeOptions {
  readonly workers?: number;
  readonly emit?: EmitMode;
  /** Items with equal keys go to one worker. */
  readonly key?: (item: In) => unknown;
  /** How many items an `on_demand` worker holds at once. */
  readonly prefetch?: number;
  readonly collect?: CollectMode;
  /** Results leave in the order in which their items came. */
  readonly ordered?: boolean;
}
