import { ignore } from '../../async/waiting.js';
import type { NodePart } from '../blocks/shape.js';
import { isIterable } from '../blocks/streams.js';
import { misuse } from '../errors.js';
import { type RawContext, SKIP } from '../types.js';
import type { Actor } from './actor.js';
import { Awaiter, type RunningPart } from './awaiter.js';
import { contextOf } from './context.js';
import {
  checkIsItem,
  handlerOf,
  instantiate,
  isGenerator,
  isThenable,
  type ItemHandler,
} from './instance.js';
import { iterate } from './iterate.js';
import type { Coroutine } from './scheduler.js';

/** Calls one part of a node, and passes its results to the next part or the outbox. */
export class PartRunner implements RunningPart {
  /** Items that this part has sent and the next part has yet to take. */
  readonly pending: unknown[] = [];
  readonly awaiter: Awaiter;
  /** The last part, if it has no `ctx`: it only returns or yields, which allows the fast loops. */
  isPlain = false;
  /** How a function with `ctx` has given the results of its items so far. */
  private style: 'sends' | 'returns' | undefined;
  private readonly ctx: RawContext;
  private handler: ItemHandler = { call: ignore, takesContext: true };
  private isStarted = false;
  /** True until the first result shows that the function is not a factory. */
  private mayBeFactory: boolean;
  /** The next part's work on an item that it was given early. */
  private begun: Coroutine | undefined;

  constructor(
    readonly part: NodePart,
    readonly actor: Actor,
    readonly next: PartRunner | undefined,
  ) {
    this.mayBeFactory = part.form === 'function';
    this.awaiter = new Awaiter(this);
    this.ctx = contextOf(this);
  }

  /** The next part has not finished with all that this one sent. */
  get hasPending(): boolean {
    return this.pending.length > 0 || this.begun !== undefined;
  }

  *start(): Coroutine {
    const { part, ctx } = this;
    if (part.form === 'source' || part.form === 'raw') return;
    const handler = handlerOf(yield* this.settled(instantiate(part, ctx.index)), part);
    this.isPlain = !handler.takesContext && !handler.onStart && !this.next;
    yield* this.finishHook(handler.onStart?.(ctx), '`onStart`');
    this.handler = handler;
    this.isStarted = true;
  }

  /** Runs a source or a raw node to its end. */
  *runToEnd(): Coroutine {
    const isSource = this.part.form === 'source';
    const wait = isSource ? 'outside' : 'work';
    this.isPlain = isSource && this.part.code.length === 0 && !this.next;
    let result = this.part.code(this.isPlain ? undefined : this.ctx);
    if (isThenable(result)) result = yield* this.awaiter.settled(result, wait);
    if (!isSource || !isIterable(result)) return yield* this.finishHook(result, 'it');
    const iterator =
      Symbol.asyncIterator in Object(result)
        ? (result as AsyncIterable<unknown>)[Symbol.asyncIterator]()
        : (result as Iterable<unknown>)[Symbol.iterator]();
    yield* iterate(this, iterator, wait);
  }

  /** Handles one item. Returns the remaining work if it must wait, as for a promise. */
  feed(item: unknown): Coroutine | undefined {
    const { call, takesContext } = this.handler;
    const result = takesContext ? call(item, this.ctx) : call(item);
    if (this.hasPending) return this.finishItem(result);
    if (result === this.awaiter.room) return undefined;
    return isThenable(result) || isGenerator(result)
      ? this.finishItem(result)
      : this.handleResult(result);
  }

  /** The hot loop of a plain function: an array in, an array out. */
  feedPlain(items: readonly unknown[], from: number, to: number): Coroutine | undefined {
    const { actor } = this;
    const { call } = this.handler;
    if (this.mayBeFactory) return this.finishItem(call(items[(actor.itemIndex = from)]));
    const keeps = !this.part.isSink;
    const results: unknown[] = [];
    let [hasGaps, at] = [false, from];
    let rest: Coroutine | undefined;
    while (at < to && rest === undefined) {
      const result = call(items[at++]);
      if (typeof result === 'object' && (isThenable(result) || isGenerator(result))) {
        rest = this.finishItem(result);
      } else if (keeps) {
        results.push(result);
        hasGaps ||= result === SKIP;
      }
    }
    actor.itemIndex = at - 1;
    if (keeps) actor.outbox.sendEach(results, hasGaps);
    return rest;
  }

  *end(): Coroutine {
    this.isStarted = false;
    yield* this.finishHook(this.handler.onEnd?.(this.ctx), '`onEnd`');
  }

  /** A function that both sends and returns, such as `n > 0 && ctx.send(n)`, is most likely a bug. */
  noteStyle(style: 'sends' | 'returns'): void {
    if (style === this.style || !this.isStarted || !this.handler.takesContext) return;
    if (this.style === undefined) return void (this.style = style);
    const hint = 'pass every result to ctx.send() and return nothing, or return every result';
    throw misuse('UnsentResult', 'it both sends with `ctx` and returns a value', hint);
  }

  pass(value: unknown): Coroutine | undefined {
    if (value === SKIP || this.part.isSink) return undefined;
    if (this.next !== undefined) return this.next.feed(value);
    this.actor.outbox.send(value);
    return undefined;
  }

  *forwardPending(): Coroutine {
    const { begun } = this;
    this.begun = undefined;
    if (begun !== undefined) yield* begun;
    for (const value of this.pending.splice(0)) {
      const rest = this.pass(value);
      if (rest !== undefined) yield* rest;
      if (this.actor.outbox.full) yield* this.actor.waitForRoom();
    }
  }

  /** In the middle of a call, gives the next part what it takes without waiting. */
  forwardEarly(): void {
    while (this.begun === undefined && this.pending.length > 0) {
      this.actor.makeRoom();
      if (this.actor.outbox.full) return;
      this.begun = this.pass(this.pending.shift());
    }
  }

  private handleResult(result: unknown): Coroutine | undefined {
    if (this.mayBeFactory) checkIsItem(result, this.part);
    this.mayBeFactory = false;
    if (this.handler.takesContext) {
      if (result === undefined || result === SKIP || this.part.isSink) return undefined;
      this.noteStyle('returns');
    }
    return this.pass(result);
  }

  private *settled(given: unknown): Coroutine<unknown> {
    const wait = this.part.wait ?? 'work';
    const result = isThenable(given) ? yield* this.awaiter.settled(given, wait) : given;
    if (this.hasPending) yield* this.forwardPending();
    return result;
  }

  private *finishItem(given: unknown): Coroutine {
    const result = yield* this.settled(given);
    if (!isGenerator(result)) return yield* this.handleResult(result) ?? [];
    this.mayBeFactory = false;
    yield* iterate(this, result, 'work');
  }

  private *finishHook(given: unknown, who: string): Coroutine {
    const result = yield* this.settled(given);
    if (isGenerator(result)) return yield* iterate(this, result, 'work');
    if (result === undefined || result === SKIP || this.part.isSink) return;
    const hint = 'pass it to ctx.send(), or yield it; if it is no result, return nothing';
    throw misuse('UnsentResult', `${who} returned a value, which goes nowhere`, hint);
  }
}
