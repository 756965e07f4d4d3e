import { toFailure } from '../events/failure.js';
import { dealsItems } from '../plan/layout/chains.js';
import { stepsOf } from '../plan/layout/liveness.js';
import type { Unit } from '../plan/plan.js';
import { isLiveSource } from '../relay/activity.js';
import type { Batch } from './batch.js';
import { runCapture } from './capture.js';
import type { FeedTicket } from './feed-control.js';
import { ChainRunner } from './run-chain.js';
import { runForward } from './run-forward.js';
import { MapRunner } from './run-map.js';
import { runResult } from './run-result.js';
import { Waitlist } from './waitlist.js';

/** Starts every unit of a scope for a batch. A run enters one once all that it reads is settled. */
export function startUnits(batch: Batch): void {
  for (const unit of batch.plan.units) batch.scope.spawn(runUnit(unit, batch));
}

async function runUnit(unit: Unit, batch: Batch): Promise<void> {
  const { context } = batch;
  const feed = feedOf(unit, batch);
  const isDealt = unit.kind === 'chain' && dealsItems(unit.steps[0].farm);
  const turn = isDealt ? context.turnstile.take(unit) : undefined;
  const waitlist = new Waitlist(batch.runs, isDealt);
  const parts: Promise<void>[] = [];
  const fail = (thrown: unknown): void => {
    for (const run of batch.runs) batch.fail(run, toFailure(thrown));
  };
  try {
    while (waitlist.size > 0) {
      const runs = await batch.ready(unit.needs, waitlist);
      if (turn?.due) await batch.scope.race(turn.due);
      parts.push(perform(unit, batch, runs, feed).catch(fail));
    }
  } catch (thrown) {
    fail(thrown);
  }
  turn?.pass();
  for (const part of parts) await part;
  if (batch.placing === undefined && batch.scope.reason === undefined) {
    context.ledger.exhaust(stepsOf(unit));
    for (const step of stepsOf(unit)) context.meters.of(step).finish();
  }
  feed?.end(context.scope.failure ?? context.scope.reason);
  for (const read of unit.needs) batch.cell(read.slot).done(read);
}

async function perform(
  unit: Unit,
  batch: Batch,
  runs: readonly number[],
  feed: FeedTicket | undefined,
): Promise<void> {
  switch (unit.kind) {
    case 'chain':
      return new ChainRunner(unit, batch, runs, feed).run();
    case 'forward':
      return runForward(unit, batch, runs);
    case 'result':
      return runResult(unit, batch);
    case 'capture':
      return runCapture(unit, batch);
    case 'map':
      await Promise.all(runs.map((run) => new MapRunner(unit, batch, run, startUnits).run()));
  }
}

/** A feed is on the list before its step may start, so that no stop can miss it. */
function feedOf(unit: Unit, { context }: Batch): FeedTicket | undefined {
  if (unit.kind !== 'chain') return undefined;
  const { step } = unit.steps[0];
  const handed = unit.needs.some(({ reference }) => reference);
  return handed || isLiveSource(step.cap) ? context.feeds.addFeed(step.name) : undefined;
}
