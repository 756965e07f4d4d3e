import { deferred } from '../../async/waiting.js';
import { SKIP } from '../types.js';
import type { Actor } from './actor.js';
import { HALT } from './awaiter.js';
import { type AnyIterator, isThenable } from './results.js';
import type { Wait, Work } from './scheduler.js';
import type { Step } from './step.js';

/** An idle source costs all of this. It is less than the grace after which a node is left behind. */
const CLOSING_MS = 500;
const ENDED = Symbol('ended');

type Yielded = IteratorResult<unknown, unknown>;
type Rest = Work | typeof ENDED | undefined;

/** Passes on what a generator or a source yields, no faster than there is room. */
export function* iterate(step: Step, iterator: AnyIterator, wait: Wait): Work {
  const { actor, awaiter } = step;
  let asked: PromiseLike<unknown> | undefined;
  let isOpen = true;
  try {
    for (;;) {
      let rest = pump(step, iterator);
      if (isThenable(rest)) {
        const next = yield* awaiter.settled((asked = rest), wait);
        asked = undefined;
        rest = took(step, next as Yielded);
      }
      isOpen = rest !== ENDED;
      if (rest === ENDED) return yield* step.handOn();
      if (rest !== undefined) yield* rest;
      if (actor.outbox.full) yield* actor.room();
      if (actor.left <= 0) yield* actor.giveWay();
      // What `onEnd` yields is dropped by the edges, so that it runs to its end.
      if (actor.halted && !actor.ending) throw HALT;
    }
  } finally {
    if (isOpen) yield* close(step, iterator, asked);
  }
}

/**
 * An iterator that is in the middle of `next` does not return before that does, which may be never.
 * It gets a moment to clear up, and after a stop the item that it was fetching still goes on.
 */
function* close(step: Step, iterator: AnyIterator, asked: PromiseLike<unknown> | undefined): Work {
  const { actor, awaiter } = step;
  const closing = iterator.return?.();
  if (asked === undefined) {
    if (isThenable(closing)) yield* awaiter.settled(closing, 'work');
    return;
  }
  const ended = deferred();
  let last: Yielded | undefined;
  const fetched = asked.then((next) => (last = next as Yielded));
  const cancelTimer = actor.site.clock.after(CLOSING_MS, () => ended.resolve());
  const closed = Promise.allSettled([fetched, closing]);
  yield* awaiter.settled(Promise.race([closed, ended.promise]), 'work');
  cancelTimer();
  const rest = last && !actor.site.scope.reason ? took(step, last) : undefined;
  if (rest !== undefined && rest !== ENDED) yield* rest;
}

/** Takes from an iterator until there is something to wait for. */
function pump(step: Step, iterator: AnyIterator): Rest | PromiseLike<unknown> {
  const { actor } = step;
  if (step.isPlain && step.part.form === 'source') return drawn(iterator, actor);
  for (;;) {
    const next = iterator.next();
    if (isThenable(next)) return next;
    const rest = took(step, next);
    if (rest !== undefined || actor.outbox.full || actor.left <= 0 || actor.stopped) return rest;
  }
}

function took(step: Step, { done, value }: Yielded): Rest {
  if (done) return ENDED;
  step.actor.left--;
  if (!step.owes) return step.pass(value);
  step.sent.push(value);
  return step.handOn();
}

/** The hot loop of a source with no `ctx`: it sends as one array all that there is room for. */
function drawn(
  iterator: AnyIterator,
  actor: Actor,
): PromiseLike<unknown> | typeof ENDED | undefined {
  const items: unknown[] = [];
  const count = Math.min(actor.left, actor.outbox.space);
  let outcome: ReturnType<typeof drawn>;
  let asked = 0;
  for (; asked < count; asked++) {
    const step = iterator.next() as Yielded & Partial<PromiseLike<unknown>>;
    if (step.done || step.then) {
      outcome = step.done ? ENDED : (step as PromiseLike<unknown>);
      break;
    }
    if (step.value !== SKIP) items.push(step.value);
  }
  actor.left -= asked;
  actor.outbox.sendEach(items);
  return outcome;
}
