import { deferred } from '../../async/waiting.js';
import { SKIP } from '../types.js';
import type { Actor } from './actor.js';
import { HALT, type RunningPart } from './awaiter.js';
import { type AnyIterator, isThenable } from './instance.js';
import type { Coroutine, WaitReason } from './scheduler.js';

/** How long an iterator gets to close. It must be shorter than the awaiter's grace period. */
const CLOSING_MS = 500;
const ENDED = Symbol('ended');

type Yielded = IteratorResult<unknown, unknown>;
type Rest = Coroutine | typeof ENDED | undefined;

/** Passes on what a generator or a source yields, no faster than there is room. */
export function* iterate(runner: RunningPart, iterator: AnyIterator, wait: WaitReason): Coroutine {
  const { actor, awaiter } = runner;
  let asked: PromiseLike<unknown> | undefined;
  let isOpen = true;
  try {
    for (;;) {
      let rest = pump(runner, iterator);
      if (isThenable(rest)) {
        const next = yield* awaiter.settled((asked = rest), wait);
        asked = undefined;
        rest = handleYield(runner, next as Yielded);
      }
      isOpen = rest !== ENDED;
      if (rest === ENDED) return yield* runner.forwardPending();
      if (rest !== undefined) yield* rest;
      if (actor.outbox.full) yield* actor.waitForRoom();
      if (actor.leftInTurn <= 0) yield* actor.endTurn();
      // What `onEnd` yields is dropped by the edges, so that it runs to its end.
      if (actor.halted && !actor.ending) throw HALT;
    }
  } finally {
    if (isOpen) yield* close(runner, iterator, asked);
  }
}

/**
 * An iterator cannot return while its `next` is pending, which may be for ever, so the wait is
 * limited. After a stop, an item that arrives in that time is still passed on.
 */
function* close(
  runner: RunningPart,
  iterator: AnyIterator,
  asked: PromiseLike<unknown> | undefined,
): Coroutine {
  const { actor, awaiter } = runner;
  const closing = iterator.return?.();
  if (asked === undefined) {
    if (isThenable(closing)) yield* awaiter.settled(closing, 'work');
    return;
  }
  const ended = deferred();
  let last: Yielded | undefined;
  const fetched = asked.then((next) => (last = next as Yielded));
  const cancelTimer = actor.partition.clock.after(CLOSING_MS, () => ended.resolve());
  const closed = Promise.allSettled([fetched, closing]);
  yield* awaiter.settled(Promise.race([closed, ended.promise]), 'work');
  cancelTimer();
  const rest = last && !actor.partition.scope.reason ? handleYield(runner, last) : undefined;
  if (rest !== undefined && rest !== ENDED) yield* rest;
}

/** Takes from an iterator until there is something to wait for. */
function pump(runner: RunningPart, iterator: AnyIterator): Rest | PromiseLike<unknown> {
  const { actor } = runner;
  if (runner.isPlain && runner.part.form === 'source') return pumpPlainSource(iterator, actor);
  for (;;) {
    const next = iterator.next();
    if (isThenable(next)) return next;
    const rest = handleYield(runner, next);
    if (rest !== undefined || actor.outbox.full || actor.leftInTurn <= 0 || actor.stopped)
      return rest;
  }
}

function handleYield(runner: RunningPart, { done, value }: Yielded): Rest {
  if (done) return ENDED;
  runner.actor.leftInTurn--;
  if (!runner.hasPending) return runner.pass(value);
  runner.pending.push(value);
  return runner.forwardPending();
}

/** The hot loop of a source with no `ctx`: it sends as one array all that there is room for. */
function pumpPlainSource(
  iterator: AnyIterator,
  actor: Actor,
): PromiseLike<unknown> | typeof ENDED | undefined {
  const items: unknown[] = [];
  const count = Math.min(actor.leftInTurn, actor.outbox.space);
  let outcome: ReturnType<typeof pumpPlainSource>;
  let asked = 0;
  for (; asked < count; asked++) {
    const step = iterator.next() as Yielded & Partial<PromiseLike<unknown>>;
    if (step.done || step.then) {
      outcome = step.done ? ENDED : (step as PromiseLike<unknown>);
      break;
    }
    if (step.value !== SKIP) items.push(step.value);
  }
  actor.leftInTurn -= asked;
  actor.outbox.sendEach(items);
  return outcome;
}
