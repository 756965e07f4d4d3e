import { thrownBy } from '../errors.js';
import type { Actor } from './actor.js';
import { HALT } from './awaiter.js';
import { pool } from './pool.js';
import type { Coroutine } from './scheduler.js';
import { PartRunner } from './part-runner.js';

/** Runs a node from start to end. Whatever happens, each `onEnd` runs once and all edges close. */
export function* lifecycle(actor: Actor): Coroutine {
  const { node, partition } = actor;
  const runners: PartRunner[] = [];
  for (const part of node.parts.toReversed())
    runners.unshift(new PartRunner(part, actor, runners[0]));
  let failed = false;
  const fail = (thrown: unknown): void => {
    if (thrown === HALT || thrown === actor.scope.reason) return;
    failed = true;
    partition.fail(thrownBy(node, thrown));
  };

  try {
    actor.scope.throwIfCancelled();
    yield* work(actor, runners);
  } catch (thrown) {
    // What is thrown after a cancellation is its consequence.
    if (actor.scope.reason === undefined) fail(thrown ?? new Error(String(thrown)));
  }
  actor.ending = true;
  actor.inbox.close();
  for (const runner of runners) {
    try {
      yield* runner.end();
    } catch (thrown) {
      fail(thrown ?? new Error(String(thrown)));
    }
  }
  actor.ending = false;
  actor.outbox.end();
  actor.status.queueHighWater = actor.inbox.highWater;
  actor.setState(failed ? 'failed' : partition.scope.reason ? 'cancelled' : 'done');
}

function* work(actor: Actor, runners: readonly PartRunner[]): Coroutine {
  const [first] = runners;
  // A later part must be ready for what an earlier one sends as it starts.
  for (const runner of runners.toReversed()) yield* runner.start();
  // Lets every other node begin its `onStart` before the first item moves.
  yield 'turn';
  actor.scope.throwIfCancelled();
  if (first?.part.form !== 'raw') actor.setState('running');
  if (actor.node.pool) yield* pool(actor, first!.part, actor.node.pool);
  else if (first?.part.form === 'source' || first?.part.form === 'raw') yield* first.runToEnd();
  else yield* consume(actor, first);
}

function* consume(actor: Actor, runner: PartRunner | undefined): Coroutine {
  const { inbox, outbox } = actor;
  for (;;) {
    if (outbox.full) yield* actor.waitForRoom();
    if (actor.stopped || actor.halted) return;
    const items = inbox.take(actor.turnSize);
    for (let at = 0; at < items.length && !actor.stopped;) {
      const rest = feed(actor, runner, items, at);
      actor.status.itemsIn += actor.itemIndex + 1 - at;
      at = actor.itemIndex + 1;
      if (rest !== undefined) {
        yield* rest;
        outbox.endItem();
      }
      if (outbox.full && at < items.length) yield* actor.waitForRoom();
      if (actor.halted) return;
    }
    inbox.release();
    if (items.length > 0) yield* actor.endTurn();
    else if (inbox.drained) return;
    else yield 'input';
  }
}

/** Handles items until one must be waited for. `actor.itemIndex` is then the last one handled. */
function feed(
  actor: Actor,
  runner: PartRunner | undefined,
  items: unknown[],
  from: number,
): Coroutine | undefined {
  const { outbox } = actor;
  const to = Math.min(items.length, from + outbox.space);
  if (runner?.isPlain) return runner.feedPlain(items, from, to);
  if (runner === undefined) {
    actor.itemIndex = to - 1;
    outbox.sendEach(items.slice(from, to));
    return undefined;
  }
  for (let at = from; at < items.length; at++) {
    actor.itemIndex = at;
    const rest = runner.feed(items[at]);
    if (rest !== undefined) return rest;
    outbox.endItem();
    if (outbox.full || actor.stopped) break;
  }
  return undefined;
}
