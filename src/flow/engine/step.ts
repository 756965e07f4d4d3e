import { ignore } from '../../async/waiting.js';
import type { Part } from '../blocks/shape.js';
import { isIterable } from '../blocks/streams.js';
import { misuse } from '../errors.js';
import { type RawContext, SKIP } from '../types.js';
import type { Actor } from './actor.js';
import { Awaiter } from './awaiter.js';
import { contextOf } from './context.js';
import { checkIsItem, type Handler, handlerOf, made } from './instance.js';
import { iterate } from './iterate.js';
import { isGenerator, isThenable } from './results.js';
import type { Work } from './scheduler.js';

/** Calls one part of a node, and passes its results to the next part or the outbox. */
export class Step {
  /** What it has sent and the next part has yet to take. */
  readonly sent: unknown[] = [];
  readonly awaiter: Awaiter;
  /** It has never been given `ctx`, so it sends only what it returns or yields, to the outbox. */
  isPlain = false;
  /** How a function with `ctx` has given the results of its items so far. */
  private style: 'sends' | 'returns' | undefined;
  private readonly ctx: RawContext;
  private handler: Handler = { call: ignore, takesContext: true };
  private isStarted = false;
  /** Its first result will show whether it was meant as a factory. */
  private isInDoubt: boolean;
  /** The next part's work on an item that it was given early. */
  private begun: Work | undefined;

  constructor(
    readonly part: Part,
    readonly actor: Actor,
    readonly next: Step | undefined,
  ) {
    this.isInDoubt = part.form === 'function';
    this.awaiter = new Awaiter(this);
    this.ctx = contextOf(this);
  }

  /** The next part has not dealt with all that it sent. */
  get owes(): boolean {
    return this.sent.length > 0 || this.begun !== undefined;
  }

  *start(): Work {
    const { part, ctx } = this;
    if (part.form === 'source' || part.form === 'raw') return;
    const handler = handlerOf(yield* this.settled(made(part, ctx.index)), part);
    this.isPlain = !handler.takesContext && !handler.onStart && !this.next;
    yield* this.concludeHook(handler.onStart?.(ctx), '`onStart`');
    this.handler = handler;
    this.isStarted = true;
  }

  /** The whole life of a source or a raw node. */
  *perform(): Work {
    const isSource = this.part.form === 'source';
    const wait = isSource ? 'outside' : 'work';
    this.isPlain = isSource && this.part.code.length === 0 && !this.next;
    let result = this.part.code(this.isPlain ? undefined : this.ctx);
    if (isThenable(result)) result = yield* this.awaiter.settled(result, wait);
    if (!isSource || !isIterable(result)) return yield* this.concludeHook(result, 'it');
    const iterator =
      Symbol.asyncIterator in Object(result)
        ? (result as AsyncIterable<unknown>)[Symbol.asyncIterator]()
        : (result as Iterable<unknown>)[Symbol.iterator]();
    yield* iterate(this, iterator, wait);
  }

  /** Gives what is left to do, which for a plain function is nothing. */
  feed(item: unknown): Work | undefined {
    const { call, takesContext } = this.handler;
    const result = takesContext ? call(item, this.ctx) : call(item);
    if (this.owes) return this.conclude(result);
    if (result === this.awaiter.room) return undefined;
    return isThenable(result) || isGenerator(result) ? this.conclude(result) : this.give(result);
  }

  /** The hot loop of a plain function: an array in, an array out. */
  feedPlain(items: readonly unknown[], from: number, to: number): Work | undefined {
    const { actor } = this;
    const { call } = this.handler;
    if (this.isInDoubt) return this.conclude(call(items[(actor.at = from)]));
    const keeps = !this.part.isSink;
    const results: unknown[] = [];
    let [hasGaps, at] = [false, from];
    let rest: Work | undefined;
    while (at < to && rest === undefined) {
      const result = call(items[at++]);
      if (typeof result === 'object' && (isThenable(result) || isGenerator(result))) {
        rest = this.conclude(result);
      } else if (keeps) {
        results.push(result);
        hasGaps ||= result === SKIP;
      }
    }
    actor.at = at - 1;
    if (keeps) actor.outbox.sendEach(results, hasGaps);
    return rest;
  }

  *end(): Work {
    this.isStarted = false;
    yield* this.concludeHook(this.handler.onEnd?.(this.ctx), '`onEnd`');
  }

  /** One that does both, such as `n > 0 && ctx.send(n)`, has most likely returned by accident. */
  note(style: 'sends' | 'returns'): void {
    if (style === this.style || !this.isStarted || !this.handler.takesContext) return;
    if (this.style === undefined) return void (this.style = style);
    const hint = 'pass every result to ctx.send() and return nothing, or return every result';
    throw misuse('UnsentResult', 'it both sends with `ctx` and returns a value', hint);
  }

  pass(value: unknown): Work | undefined {
    if (value === SKIP || this.part.isSink) return undefined;
    if (this.next !== undefined) return this.next.feed(value);
    this.actor.outbox.send(value);
    return undefined;
  }

  *handOn(): Work {
    const { begun } = this;
    this.begun = undefined;
    if (begun !== undefined) yield* begun;
    for (const value of this.sent.splice(0)) {
      const rest = this.pass(value);
      if (rest !== undefined) yield* rest;
      if (this.actor.outbox.full) yield* this.actor.room();
    }
  }

  /** In the middle of a call, gives the next part what it takes without waiting. */
  handOnEarly(): void {
    while (this.begun === undefined && this.sent.length > 0) {
      this.actor.makeRoom();
      if (this.actor.outbox.full) return;
      this.begun = this.pass(this.sent.shift());
    }
  }

  private give(result: unknown): Work | undefined {
    if (this.isInDoubt) checkIsItem(result, this.part);
    this.isInDoubt = false;
    if (this.handler.takesContext) {
      if (result === undefined || result === SKIP || this.part.isSink) return undefined;
      this.note('returns');
    }
    return this.pass(result);
  }

  private *settled(given: unknown): Work<unknown> {
    const wait = this.part.wait ?? 'work';
    const result = isThenable(given) ? yield* this.awaiter.settled(given, wait) : given;
    if (this.owes) yield* this.handOn();
    return result;
  }

  private *conclude(given: unknown): Work {
    const result = yield* this.settled(given);
    if (!isGenerator(result)) return yield* this.give(result) ?? [];
    this.isInDoubt = false;
    yield* iterate(this, result, 'work');
  }

  private *concludeHook(given: unknown, who: string): Work {
    const result = yield* this.settled(given);
    if (isGenerator(result)) return yield* iterate(this, result, 'work');
    if (result === undefined || result === SKIP || this.part.isSink) return;
    const hint = 'pass it to ctx.send(), or yield it; if it is no result, return nothing';
    throw misuse('UnsentResult', `${who} returned a value, which goes nowhere`, hint);
  }
}
