import { cancellation } from '../../stream/scope.js';
import { type Deferred, deferred, ignore } from '../../stream/waiting.js';
import type { Part } from '../blocks/shape.js';
import { isIterable } from '../blocks/streams.js';
import { misuse } from '../errors.js';
import { type Instance, type RawContext, SKIP } from '../types.js';
import type { Actor } from './actor.js';
import { contextOf } from './context.js';
import { instanceOf } from './instance.js';
import { Receiver } from './receiver.js';
import {
  type AnyIterator,
  drawn,
  ENDED,
  isGenerator,
  isThenable,
  type Yielded,
} from './results.js';
import type { Wait, Work } from './scheduler.js';

/** Thrown through a node's code once nobody wants its results. It is no failure. */
export const HALT = cancellation('UNWANTED', 'user', 'nothing reads this node any more');
const GRACE_MS = 1000;

/** Calls one part of a node, and passes its results to the next part or the outbox. */
export class Step {
  /** What it has sent and the next part has yet to take. */
  readonly sent: unknown[] = [];
  readonly receiver: Receiver;
  /** It asks for room only when it is awaited, so a send that nobody awaits is no wait. */
  readonly room: PromiseLike<void> = {
    then: (yes, no) => {
      const wanted = (this.roomWanted ??= deferred());
      if (this.isAwaiting) this.actor.wake();
      else this.answerRoom();
      return wanted.promise.then(yes, no);
    },
  };
  /** It has never been given `ctx`, so it sends only what it returns or yields, to the outbox. */
  isPlain = false;
  private roomWanted: Deferred<void> | undefined;
  private isAwaiting = false;
  private readonly ctx: RawContext;
  private instance: Partial<Instance<unknown, unknown>> = {};
  private call: (item: unknown, ctx?: RawContext) => unknown = ignore;
  private sendsItself = true;

  constructor(
    readonly part: Part,
    readonly actor: Actor,
    readonly next: Step | undefined,
  ) {
    this.receiver = new Receiver(actor);
    this.ctx = contextOf(this);
  }

  *start(): Work {
    if (this.part.form === 'source' || this.part.form === 'raw') return;
    const instance = instanceOf(this.part, this.ctx.index);
    this.call =
      typeof instance === 'function' ? instance : (instance.onItem.bind(instance) as never);
    this.sendsItself = this.call.length > 1;
    const hasHook = typeof instance !== 'function' && instance.onStart !== undefined;
    this.isPlain = !this.sendsItself && !hasHook && !this.next;
    if (typeof instance === 'function') return;
    yield* this.conclude(instance.onStart?.(this.ctx), true);
    this.instance = instance;
  }

  /** The whole life of a source or a raw node. */
  *perform(): Work {
    const isSource = this.part.form === 'source';
    const wait = isSource ? 'outside' : 'work';
    this.isPlain = isSource && this.part.code.length === 0 && !this.next;
    let result = this.part.code(this.isPlain ? undefined : this.ctx);
    if (isThenable(result)) result = yield* this.awaiting(result, wait);
    if (!isSource || !isIterable(result)) return yield* this.conclude(result, true);
    const iterator =
      Symbol.asyncIterator in Object(result)
        ? (result as AsyncIterable<unknown>)[Symbol.asyncIterator]()
        : (result as Iterable<unknown>)[Symbol.iterator]();
    yield* this.iterate(iterator, wait);
  }

  /** Gives what is left to do, which for a plain function is nothing. */
  feed(item: unknown): Work | undefined {
    const { call } = this;
    if (this.sendsItself) {
      const result = call(item, this.ctx);
      const isOver = (result === undefined || result === this.room) && this.sent.length === 0;
      return isOver ? undefined : this.conclude(result, true);
    }
    const result = call(item);
    const isMore = isThenable(result) || isGenerator(result) || this.sent.length > 0;
    return isMore ? this.conclude(result, false) : this.pass(result);
  }

  /** The hot loop of a plain function: an array in, an array out. */
  feedPlain(items: readonly unknown[], from: number, to: number): Work | undefined {
    const { call, actor } = this;
    const keeps = !this.part.isSink;
    const results: unknown[] = [];
    let [hasGaps, at] = [false, from];
    let rest: Work | undefined;
    while (at < to && rest === undefined) {
      const result = call(items[at++]);
      if (typeof result === 'object' && (isThenable(result) || isGenerator(result))) {
        rest = this.conclude(result, false);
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
    yield* this.conclude(this.instance.onEnd?.(this.ctx), true);
  }

  private pass(value: unknown): Work | undefined {
    if (value === SKIP || this.part.isSink) return undefined;
    if (this.next !== undefined) return this.next.feed(value);
    this.actor.outbox.send(value);
    return undefined;
  }

  private *conclude(given: unknown, sendsItself: boolean): Work {
    const result = isThenable(given)
      ? yield* this.awaiting(given, this.part.wait ?? 'work')
      : given;
    yield* this.handOn();
    if (isGenerator(result)) yield* this.iterate(result, 'work');
    else if (!sendsItself) yield* this.pass(result) ?? [];
    else if (result !== undefined && result !== SKIP && !this.part.isSink) {
      const hint = 'pass it to ctx.send(); a function that returns its result takes one parameter';
      throw misuse('UnsentResult', 'it takes `ctx`, but returned a value', hint);
    }
  }

  private *iterate(iterator: AnyIterator, wait: Wait): Work {
    const { actor } = this;
    let state: 'paused' | 'asked' | 'ended' = 'paused';
    try {
      for (;;) {
        state = 'asked';
        let rest = this.pump(iterator);
        if (isThenable(rest)) rest = this.took((yield* this.awaiting(rest, wait)) as Yielded);
        state = rest === ENDED ? 'ended' : 'paused';
        if (rest === ENDED) return yield* this.handOn();
        if (rest !== undefined) yield* rest;
        if (actor.outbox.full) yield* actor.room();
        if (actor.left <= 0) yield* actor.giveWay();
        // What `onEnd` yields is dropped by the edges, so that it runs to its end.
        if (actor.halted && !actor.ending) throw HALT;
      }
    } finally {
      const closing = state === 'ended' ? undefined : iterator.return?.();
      // An iterator that is in the middle of `next` would not return before that does.
      if (isThenable(closing) && state === 'asked') closing.then(ignore, ignore);
      else if (isThenable(closing)) yield* this.awaiting(closing, 'work');
    }
  }

  /** Takes from an iterator until there is something to wait for. */
  private pump(iterator: AnyIterator): ReturnType<Step['took']> | PromiseLike<unknown> {
    const { actor } = this;
    if (this.isPlain && this.part.form === 'source') return drawn(iterator, actor);
    for (;;) {
      const step = iterator.next();
      if (isThenable(step)) return step;
      const rest = this.took(step);
      if (rest !== undefined || actor.outbox.full || actor.left <= 0 || actor.stopped) return rest;
    }
  }

  private took({ done, value }: Yielded): Work | typeof ENDED | undefined {
    if (done) return ENDED;
    this.actor.left--;
    if (this.sent.length === 0) return this.pass(value);
    this.sent.push(value);
    return this.handOn();
  }

  private *handOn(): Work {
    for (const value of this.sent.splice(0)) {
      const rest = this.pass(value);
      if (rest !== undefined) yield* rest;
      if (this.actor.outbox.full) yield* this.actor.room();
    }
  }

  /** Waits for the user's promise, and meanwhile for whatever that awaits of the graph. */
  private *awaiting(promise: PromiseLike<unknown>, wait: Wait): Work<unknown> {
    const { actor, receiver } = this;
    let outcome: { value: unknown } | { thrown: unknown } | undefined;
    const settle = (how: typeof outcome): void => {
      outcome ??= how;
      actor.wake();
    };
    promise.then(
      (value) => settle({ value }),
      (thrown: unknown) => settle({ thrown }),
    );
    let callOff: (() => void) | undefined;
    this.isAwaiting = true;
    while (outcome === undefined) {
      if (actor.site.scope.reason) {
        callOff ??= actor.site.clock.after(GRACE_MS, () => {
          actor.site.abandon(actor.node);
          settle({ thrown: HALT });
        });
      }
      if (this.sent.length > 0) yield* this.handOn();
      else if (this.roomWanted) yield* this.grantRoom();
      else if (receiver.isAsked) yield* receiver.serve();
      else if (wait === 'outside' && actor.halted) outcome = { thrown: HALT };
      else yield wait;
    }
    this.isAwaiting = false;
    this.answerRoom();
    callOff?.();
    if ('thrown' in outcome) throw outcome.thrown;
    return outcome.value;
  }

  private *grantRoom(): Work {
    const { actor } = this;
    yield* actor.room();
    if (actor.left <= 0) yield* actor.giveWay();
    this.answerRoom();
  }

  private answerRoom(): void {
    const { actor, roomWanted } = this;
    this.roomWanted = undefined;
    const isInOnEnd = actor.ending && this.part.form !== 'source';
    if (actor.halted && !isInOnEnd) roomWanted?.reject(HALT);
    else roomWanted?.resolve();
  }
}
