import { type Deferred, deferred } from '../../stream/waiting.js';
import { misuse } from '../errors.js';
import type { Received } from '../types.js';
import type { Actor } from './actor.js';
import type { Work } from './scheduler.js';

type Answer = Received<unknown> | undefined;

/** `ctx.receive` of a raw node. An item counts as being at work until the next one is asked for. */
export class Receiver {
  private readonly requests: { source: number | undefined; answer: Deferred<Answer> }[] = [];

  constructor(private readonly actor: Actor) {}

  get isAsked(): boolean {
    return this.requests.length > 0;
  }

  ask(source: number | undefined): Promise<Answer> {
    const { actor } = this;
    const { length } = actor.inbox.edges;
    if (source !== undefined && actor.inbox.edges[source] === undefined) {
      const hint = `its inputs are numbered from 0 to ${length - 1}`;
      throw misuse('NoSuchInput', `it has no input ${source}`, hint);
    }
    if (actor.wait === undefined) return Promise.resolve(undefined);
    const answer = deferred<Answer>();
    this.requests.push({ source, answer });
    actor.wake();
    return answer.promise;
  }

  /** Answers the oldest request, or waits once. */
  *serve(): Work {
    const { actor } = this;
    const { inbox } = actor;
    const { source, answer } = this.requests[0]!;
    inbox.release();
    actor.enter('running');
    yield* actor.room();
    if (--actor.left <= 0) yield* actor.giveWay();
    const isOver = actor.stopped || actor.halted;
    const items = isOver ? [] : source === undefined ? inbox.take(1) : inbox.takeFrom(source);
    if (items.length === 0 && !isOver && !(inbox.edges[source ?? -1] ?? inbox).drained) {
      inbox.release();
      actor.chosen = source;
      return yield 'input';
    }
    this.requests.shift();
    actor.tally.itemsIn += items.length;
    const { reason } = actor.scope;
    if (reason) answer.reject(reason);
    else
      answer.resolve(items.length > 0 ? { source: inbox.sourceOf(0), item: items[0] } : undefined);
  }
}
