import { isLiveSource } from '../caps/cap.js';
import { toFailure } from '../events/failure.js';
import { dealsItems } from '../plan/layout/chains.js';
import { stepsOf } from '../plan/layout/liveness.js';
import type { Unit } from '../plan/plan.js';
import { Batch } from './batch.js';
import { runCapture } from './capture.js';
import { FeedTicket } from './feed-control.js';
import { runMap } from './map/run-map.js';
import { PendingRows } from './pending-rows.js';
import { ChainRunner } from './run-chain.js';
import { runForward } from './run-forward.js';
import { runResult } from './run-result.js';

/** Starts every unit of a scope for a batch. A row enters one once all that it reads is ready. */
export function startUnits(batch: Batch): void {
  const ends = new Map<Unit, Promise<void>>();
  for (const unit of batch.plan.units) {
    ends.set(unit, runUnit(unit, batch, ends));
    batch.scope.spawn(ends.get(unit)!);
  }
}

async function runUnit(
  unit: Unit,
  batch: Batch,
  ends: ReadonlyMap<Unit, Promise<void>>,
): Promise<void> {
  const { context } = batch;
  const feed = feedOf(unit, batch);
  const isDealt = unit.kind === 'chain' && dealsItems(unit.steps[0].farm);
  const turn = isDealt ? context.dealing.take(unit) : undefined;
  const pending = new PendingRows(batch.rows, isDealt);
  const parts: Promise<void>[] = [];
  const fail = (thrown: unknown): void => {
    for (const row of batch.rows) batch.fail(row, toFailure(thrown));
  };
  const live = unit.needs.filter((read) => read.live);
  const awaited = batch.mapContext ? [] : context.gates.awaitedBy(unit);
  try {
    if (awaited.length > 0) {
      // Units that are later in the plan begin in this same turn.
      await Promise.resolve();
      await batch.scope.race(Promise.all(awaited.map((other) => ends.get(other)!)));
      batch.scope.throwIfCancelled();
      context.gates.decide(unit);
    }
    while (pending.size > 0) {
      const rows = await batch.ready(unit.needs, pending);
      if (turn?.due) await batch.scope.race(turn.due);
      const closeReads = (): void =>
        live.forEach((read) => batch.cell(read.slot).close(read, rows));
      parts.push(perform(unit, batch, rows, feed).then(closeReads, fail));
    }
  } catch (thrown) {
    fail(thrown);
  }
  turn?.release();
  for (const part of parts) await part;
  if (batch.mapContext === undefined && batch.scope.reason === undefined) {
    context.ledger.exhaust(stepsOf(unit));
    for (const step of stepsOf(unit)) context.meters.of(step).finish();
  }
  feed?.end(context.scope.failure ?? context.scope.reason);
  for (const read of unit.needs) batch.cell(read.slot).done(read);
}

async function perform(
  unit: Unit,
  batch: Batch,
  rows: readonly number[],
  feed: FeedTicket | undefined,
): Promise<void> {
  switch (unit.kind) {
    case 'chain':
      return new ChainRunner(unit, batch, rows, feed).run();
    case 'forward':
      return runForward(unit, batch, rows);
    case 'result':
      return runResult(unit, batch);
    case 'capture':
      return runCapture(unit, batch);
    case 'map':
      return runMap(unit, batch, rows, startUnits);
  }
}

/** A feed is on the list before its step may start, so that no stop can miss it. */
function feedOf(unit: Unit, { context }: Batch): FeedTicket | undefined {
  if (unit.kind !== 'chain') return undefined;
  const { step } = unit.steps[0];
  const handed = unit.needs.some(({ reference }) => reference);
  return handed || isLiveSource(step.cap) ? context.feeds.addFeed(step.name) : undefined;
}
