import { thrownBy } from '../errors.js';
import type { Actor } from './actor.js';
import { HALT } from './awaiter.js';
import { pool } from './pool.js';
import type { Work } from './scheduler.js';
import { Step } from './step.js';

/** Start, items, end. However a node ends, each `onEnd` runs once and every port is closed. */
export function* life(actor: Actor): Work {
  const { node, site } = actor;
  const steps: Step[] = [];
  for (const part of node.parts.toReversed()) steps.unshift(new Step(part, actor, steps[0]));
  let failed = false;
  const fail = (thrown: unknown): void => {
    if (thrown === HALT || thrown === actor.scope.reason) return;
    failed = true;
    site.fail(thrownBy(node, thrown));
  };

  try {
    actor.scope.throwIfCancelled();
    yield* work(actor, steps);
  } catch (thrown) {
    // What is thrown after a cancellation is its consequence.
    if (actor.scope.reason === undefined) fail(thrown ?? new Error(String(thrown)));
  }
  actor.ending = true;
  actor.inbox.close();
  for (const step of steps) {
    try {
      yield* step.end();
    } catch (thrown) {
      fail(thrown ?? new Error(String(thrown)));
    }
  }
  actor.ending = false;
  actor.outbox.end();
  actor.tally.queueHighWater = actor.inbox.highWater;
  actor.enter(failed ? 'failed' : site.scope.reason ? 'cancelled' : 'done');
}

function* work(actor: Actor, steps: readonly Step[]): Work {
  const [first] = steps;
  // A later part must be ready for what an earlier one sends as it starts.
  for (const step of steps.toReversed()) yield* step.start();
  // Every node begins to start before the first item moves.
  yield 'turn';
  actor.scope.throwIfCancelled();
  if (first?.part.form !== 'raw') actor.enter('running');
  if (actor.node.pool) yield* pool(actor, first!.part, actor.node.pool);
  else if (first?.part.form === 'source' || first?.part.form === 'raw') yield* first.perform();
  else yield* consume(actor, first);
}

function* consume(actor: Actor, step: Step | undefined): Work {
  const { inbox, outbox } = actor;
  for (;;) {
    if (outbox.full) yield* actor.room();
    if (actor.stopped || actor.halted) return;
    const items = inbox.take(actor.stride);
    for (let at = 0; at < items.length && !actor.stopped;) {
      const rest = feed(actor, step, items, at);
      actor.tally.itemsIn += actor.at + 1 - at;
      at = actor.at + 1;
      if (rest !== undefined) {
        yield* rest;
        outbox.endItem();
      }
      if (outbox.full && at < items.length) yield* actor.room();
      if (actor.halted) return;
    }
    inbox.release();
    if (items.length > 0) yield* actor.giveWay();
    else if (inbox.drained) return;
    else yield 'input';
  }
}

/** Goes on until an item leaves something to wait for. `actor.at` is then the last one handled. */
function feed(
  actor: Actor,
  step: Step | undefined,
  items: unknown[],
  from: number,
): Work | undefined {
  const { outbox } = actor;
  const to = Math.min(items.length, from + outbox.space);
  if (step?.isPlain) return step.feedPlain(items, from, to);
  if (step === undefined) {
    actor.at = to - 1;
    outbox.sendEach(items.slice(from, to));
    return undefined;
  }
  for (let at = from; at < items.length; at++) {
    actor.at = at;
    const rest = step.feed(items[at]);
    if (rest !== undefined) return rest;
    outbox.endItem();
    if (outbox.full || actor.stopped) break;
  }
  return undefined;
}
