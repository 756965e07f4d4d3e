import { isDeepStrictEqual } from 'node:util';

import { Scope, UNWANTED } from '../async/scope.js';
import { Condition, ignore } from '../async/waiting.js';
import { type Failure, isExhaustion } from '../events/failure.js';
import { Item } from '../values/item.js';
import { AWAITS_THREAD, HAS_THREAD } from '../wire/frame-meta.js';
import { argsForEachCall } from './call-args.js';
import { CallPacer } from './call-pacer.js';
import { ActiveCall, type CallContext } from './call.js';
import type { DeclaredCap } from './declare.js';
import { defect, failureOfCall } from './errors.js';
import { remoteOf } from './remote.js';
import type { Args, RunCap } from './spec.js';

/** How long too few items wait for more: if the function is idle, and if it is not. */
const [LINGER_MS, BUSY_LINGER_MS] = [5, 250];

interface WaitingCall {
  readonly item: Item;
  readonly args: Args;
  readonly call: ActiveCall;
  resolve(result: unknown): void;
  reject(failure: Failure): void;
}

/** A cap as a cartridge serves it. */
export interface ServedCap extends DeclaredCap {
  readonly gatherer?: Gatherer;
}

/** Wraps a cap that has `batch`, so that its function takes a single item like any other. */
export function withGatherer(cap: DeclaredCap): ServedCap {
  if (cap.handler.batch === undefined) return cap;
  const gatherer = new Gatherer(cap);
  const run: RunCap<unknown, Args>['run'] = (item, args, call) =>
    gatherer.add(item as Item, args, call as ActiveCall);
  const input = { ...cap.input!, form: 'item' } as const;
  return { ...cap, gatherer, input, handler: { ...cap.handler, run } };
}

/**
 * Serves a cap with `batch`. Each item is a call of its own to the rest of the runtime. Those with
 * equal arguments are given to the function together, whichever requests they came in.
 */
export class Gatherer {
  /** The function has given a promise, and more calls of it may be under way meanwhile. */
  waits = false;
  readonly size: number;
  private busyMs = 0;
  private queue: WaitingCall[] = [];
  private running = 0;
  private isDraining = false;
  private readonly limit: number;
  private readonly pacer = new CallPacer();
  private readonly changed = new Condition();

  constructor(private readonly cap: DeclaredCap) {
    const { batch = 1, concurrency = Infinity } = cap.handler;
    this.size = batch;
    this.limit = remoteOf(cap)?.thread ? 1 : concurrency;
  }

  add(item: Item, args: Args, call: ActiveCall): Promise<unknown> {
    const { context } = call;
    if (context.hasTimeout && this.queue.at(-1)?.call.context !== context)
      context.log(AWAITS_THREAD);
    return new Promise((resolve, reject) => {
      if (this.queue.push({ item, args, call, resolve, reject }) === this.size)
        this.changed.notify();
      if (!this.isDraining) this.drain(context).catch(ignore);
    });
  }

  /** The time that the function has taken since this was last called. */
  takeBusyMs(): number {
    const { busyMs } = this;
    this.busyMs = 0;
    return busyMs;
  }

  private async drain({ slicer }: CallContext): Promise<void> {
    this.isDraining = true;
    await Promise.resolve();
    while (this.queue.length > 0) {
      // Lets results be sent, and more items arrive.
      while (slicer.overdue) await slicer.rest();
      while (this.running >= this.limit) await this.changed.wait();
      if (this.queue.length < this.size) {
        const lingerMs = this.running > 0 ? BUSY_LINGER_MS : LINGER_MS;
        const cancelTimer = slicer.clock.after(lingerMs, () => this.changed.notify());
        await this.changed.wait();
        cancelTimer();
      }
      const batch = this.take();
      this.running++;
      const ended = (): void => {
        this.running--;
        if (this.running === 0 || this.running + 1 >= this.limit) this.changed.notify();
      };
      this.make(batch, batch).then(ended, ended);
    }
    this.isDraining = false;
  }

  private take(): WaitingCall[] {
    const { args } = this.queue[0]!;
    const [batch, others]: [WaitingCall[], WaitingCall[]] = [[], []];
    for (const each of this.queue) {
      const fits = batch.length < this.size && areEqual(each.args, args);
      (fits ? batch : others).push(each);
    }
    this.queue = others;
    return batch;
  }

  /** If the function throws, each half is tried, until the items at fault stand alone. */
  private async make(some: readonly WaitingCall[], all: readonly WaitingCall[]): Promise<void> {
    if (some.some(({ call }) => call.context.pace)) {
      const requests = new Set(some.map(({ call }) => call.context));
      await this.pacer.turn(requests, some[0]!.call.context.slicer.clock);
    }
    const batch = some.filter((each) => {
      const { reason } = each.call.context.scope;
      if (reason) each.reject(reason);
      return !reason;
    });
    if (batch.length === 0) return;
    try {
      const results = await this.attempt(batch, all);
      const problem = this.cap.outputs.length > 0 ? mismatchOf(results, batch.length) : undefined;
      batch.forEach((each, at) => (problem ? each.reject(problem) : each.resolve(results?.[at])));
    } catch (thrown) {
      const failure = failureOfCall(thrown, this.cap.input!.form);
      const isNoItemsFault =
        failure.retryAfter !== undefined ||
        failure.code === 'INVALID_ARGUMENT' ||
        isExhaustion(failure);
      if (batch.length === 1 || isNoItemsFault)
        return batch.forEach((each) => each.reject(failure));
      const half = Math.ceil(batch.length / 2);
      for (const part of [batch.slice(0, half), batch.slice(half)]) {
        await batch[0]!.call.context.slicer.whenFree();
        await this.make(part, all);
      }
    }
  }

  /** Inputs and arguments are made anew, since a failed attempt may have changed them. */
  private async attempt(
    batch: readonly WaitingCall[],
    all: readonly WaitingCall[],
  ): Promise<unknown[] | undefined> {
    const handler = this.cap.handler as RunCap<unknown, Args>;
    const call = this.callFor(batch, all);
    const { scope, slicer } = call.context;
    const since = slicer.clock.now();
    try {
      const inputs = batch.map(({ item }) => this.cap.input!.decode(item));
      if (!handler.remote) call.started();
      const given = handler.run(inputs, argsForEachCall(batch[0]!.args)(), call);
      if (!Array.isArray(given) && this.limit === Infinity) this.waits ||= isAsync(given);
      return await listOf(await given);
    } finally {
      this.busyMs += slicer.clock.now() - since;
      // A result may be a file in its scratch space, which is read until the requests end.
      scope.onCancel(() => call.cleanUp());
    }
  }

  /** The function's own `call`. It is cancelled once no request wants any of its items. */
  private callFor(batch: readonly WaitingCall[], all: readonly WaitingCall[]): ActiveCall {
    const scope = new Scope();
    const open = new Set(batch.map(({ call }) => call.context));
    const [first] = open;
    for (const each of open) {
      each.scope.onCancel(() => open.delete(each) && open.size === 0 && scope.cancel(UNWANTED));
    }
    // The closures below last as long as the requests, and must not keep the items alive.
    const timed = new Set(all.map(({ call }) => call.context));
    const announceStart = (): void => {
      for (const each of timed) {
        if (each.scope.reason) continue;
        if (each.hasTimeout) each.log(HAS_THREAD);
        each.announceStart?.('again');
      }
    };
    const log: CallContext['log'] = (entry) => {
      [...open].forEach((each, at) => {
        if (at === 0 || entry === AWAITS_THREAD) each.log(entry);
        else if (each.hasTimeout) each.log(HAS_THREAD);
      });
    };
    const sources = this.cap.wantsSource
      ? batch.map(({ call }) => call.source?.path ?? null)
      : undefined;
    const context = { ...first!, scope, sources, log, announceStart, isGathered: true };
    return new ActiveCall(context, [], undefined);
  }
}

function areEqual(a: Args, b: Args): boolean {
  for (const name in a) if (a[name] !== b[name] && !isEqual(a[name], b[name])) return false;
  return true;
}

/** The place of an `Item` says nothing of its value. */
function isEqual(a: unknown, b: unknown): boolean {
  const contentOf = (value: unknown): unknown => (value instanceof Item ? value.content : value);
  return isDeepStrictEqual(contentOf(a), contentOf(b));
}

function isAsync(given: unknown): boolean {
  return given instanceof Promise || Symbol.asyncIterator in Object(given);
}

/** Undefined unless it is an array or an iterable object. */
async function listOf(given: unknown): Promise<unknown[] | undefined> {
  if (Array.isArray(given)) return given as unknown[];
  if (typeof given !== 'object' || given === null || Buffer.isBuffer(given)) return undefined;
  if (!(Symbol.iterator in given || Symbol.asyncIterator in given)) return undefined;
  const results: unknown[] = [];
  for await (const each of given as AsyncIterable<unknown>) results.push(each);
  return results;
}

/**
 * The failure for a wrong number of results. The batch is not halved, since that might hide the
 * defect.
 */
function mismatchOf(results: readonly unknown[] | undefined, items: number): Failure | undefined {
  if (results?.length === items) return undefined;
  const given = results ? counted(results.length, 'result') : 'no list';
  const hint = 'with `batch` it must give one result for each item, in order';
  return defect(`the function gave ${given} for a batch of ${counted(items, 'item')}`, hint);
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
