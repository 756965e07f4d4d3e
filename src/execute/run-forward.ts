import { toFailure } from '../events/failure.js';
import { capTargets, isErrorTarget } from '../plan/machine.js';
import type { ForwardUnit } from '../plan/plan.js';
import { Column } from '../values/column.js';
import type { ItemStream } from '../values/item-stream.js';
import { Batch } from './batch.js';
import { NodeWriter } from './node-writer.js';
import { StepInputs } from './step-inputs.js';

/** `collect` and `identity`: the plan has done the work, so the value is only handed on. */
export async function runForward(
  unit: ForwardUnit,
  batch: Batch,
  all: readonly number[],
): Promise<void> {
  const meter = batch.context.meters.of(unit.step);
  const inputs = new StepInputs([unit], batch);
  const slot = capTargets(unit.step)[0]?.node ?? '';
  const errors = unit.step.targets.find(isErrorTarget);
  const leave = (rows: readonly number[], column?: Column): void => {
    batch.cell(slot).set(rows, column);
    if (errors) batch.cell(errors.node).set(rows);
    batch.leaveStep(unit.step, rows);
  };

  async function passOn(row: number): Promise<void> {
    const stream = inputs.of(row).main as ItemStream;
    const { isSequence } = stream;
    try {
      const writer = new NodeWriter(batch, slot, row, isSequence);
      await writer.pump(stream, {
        onItems: (items) => meter.moved(isSequence ? items.length : 0, 0, 0),
      });
      if (!isSequence) meter.moved(1, 0, 0);
      meter.count('done');
    } catch (thrown) {
      batch.fail(row, toFailure(thrown));
    }
    if (!batch.scope.reason) leave([row]);
  }

  try {
    const rows = inputs.passOverAbsent(all, leave);
    const live = inputs.liveAmong(rows);
    const whole = live.length > 0 ? rows.filter((row) => !live.includes(row)) : rows;
    if (rows.length > 0) meter.count('started', rows.length);
    if (whole.length > 0) {
      const column = inputs.column(unit.step.cap.mainArg!, whole).retain();
      meter.moved(column.counts?.reduce((sum, count) => sum + count) ?? column.length, 0, 0);
      meter.count('done', whole.length);
      leave(whole, column);
    }
    await Promise.all(live.map(passOn));
    batch.scope.throwIfCancelled();
    meter.advance(batch.share * all.length);
  } finally {
    inputs.release();
  }
}
