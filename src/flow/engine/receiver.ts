import { misuse } from '../errors.js';
import type { Received } from '../types.js';
import type { Actor } from './actor.js';
import type { Edge } from './edge.js';
import { ReceiveRequest } from './request.js';
import type { Coroutine } from './scheduler.js';

type ReceiveAnswer = Received<unknown> | undefined;

/** `ctx.receive` of a raw node. An item counts as being at work until the next one is asked for. */
export class Receiver {
  private requests: ReceiveRequest<ReceiveAnswer>[] = [];
  /** The node has asked again since its last answer, so it has finished with that item. */
  private isWaiting = false;

  constructor(private readonly actor: Actor) {}

  get isAsked(): boolean {
    return this.requests.length > 0;
  }

  ask(source: number | undefined): Promise<ReceiveAnswer> {
    const { actor } = this;
    const { length } = actor.inbox.edges;
    if (source !== undefined && actor.inbox.edges[source] === undefined) {
      const hint = `its inputs are numbered from 0 to ${length - 1}`;
      throw misuse('NoSuchInput', `it has no input ${source}`, hint);
    }
    if (actor.wait === undefined) return Promise.resolve(undefined);
    return new ReceiveRequest<ReceiveAnswer>(source, (request) => {
      this.requests.push(request);
      this.isWaiting = true;
      actor.wake();
    }).answer.promise;
  }

  /** Answers the oldest request that can be answered, or waits once. */
  *serve(): Coroutine {
    const { actor } = this;
    const { inbox } = actor;
    if (this.isWaiting) inbox.release();
    actor.setState('running');
    yield* actor.waitForRoom();
    if (--actor.leftInTurn <= 0) yield* actor.endTurn();
    const isOver = actor.stopped || actor.halted;
    // An input that has ended would win every race, and leave the others unread.
    for (const request of isOver ? [] : this.requests) {
      const { source } = request;
      const items = source === undefined ? inbox.take(1) : inbox.takeFrom(source);
      if (items.length === 0) continue;
      actor.status.itemsIn++;
      return this.answer(request, { source: inbox.sourceOf(0), item: items[0] });
    }
    const inputOf = ({ source }: ReceiveRequest<ReceiveAnswer>): Edge | undefined =>
      inbox.edges[source ?? -1];
    const ended = this.requests.find((request) => isOver || (inputOf(request) ?? inbox).drained);
    if (ended) return this.answer(ended, undefined);
    const chosen = this.requests.flatMap((request) => inputOf(request) ?? []);
    actor.chosen = chosen.length === this.requests.length ? chosen : undefined;
    for (const input of (this.isWaiting ? undefined : actor.chosen) ?? [inbox]) input.release();
    yield this.isWaiting ? 'input' : 'outside';
  }

  private answer(request: ReceiveRequest<ReceiveAnswer>, answer: ReceiveAnswer): void {
    const { reason } = this.actor.scope;
    this.isWaiting = false;
    this.requests = this.requests.filter((other) => other !== request && !other.losesTo(request));
    if (reason) request.answer.reject(reason);
    else request.answer.resolve(answer);
  }
}
