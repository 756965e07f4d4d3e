import { ignore } from '../../stream/waiting.js';
import { SKIP } from '../types.js';
import type { Actor } from './actor.js';
import { HALT } from './awaiter.js';
import { type AnyIterator, isThenable } from './results.js';
import type { Wait, Work } from './scheduler.js';
import type { Step } from './step.js';

const ENDED = Symbol('ended');

type Yielded = IteratorResult<unknown, unknown>;
type Rest = Work | typeof ENDED | undefined;

/** Passes on what a generator or a source yields, no faster than there is room. */
export function* iterate(step: Step, iterator: AnyIterator, wait: Wait): Work {
  const { actor, awaiter } = step;
  let state: 'paused' | 'asked' | 'ended' = 'paused';
  try {
    for (;;) {
      state = 'asked';
      let rest = pump(step, iterator);
      if (isThenable(rest)) rest = took(step, (yield* awaiter.settled(rest, wait)) as Yielded);
      state = rest === ENDED ? 'ended' : 'paused';
      if (rest === ENDED) return yield* step.handOn();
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
    else if (isThenable(closing)) yield* awaiter.settled(closing, 'work');
  }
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
