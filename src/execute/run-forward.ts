import type { ForwardUnit } from '../plan/plan.js';
import { isWhole, Sequence, type Value } from '../stream/value.js';
import type { Batch } from './batch.js';
import { NodeWriter } from './node-writer.js';
import { StepInputs } from './step-inputs.js';

/** `collect` and `identity`: the plan has done the work, so the value is only handed on. */
export async function runForward(
  unit: ForwardUnit,
  batch: Batch,
  runs: readonly number[],
): Promise<void> {
  const { context } = batch;
  const meter = context.meters.of(unit.step);
  const inputs = new StepInputs(unit, batch);
  const slot = unit.step.targets[0]?.node ?? '';
  try {
    for (const run of runs) {
      const absent = batch.isAlive(run) ? inputs.absent(run) : undefined;
      if (absent) context.skip(unit.step, absent, batch.whereIs(run));
      if (absent || !batch.isAlive(run)) {
        batch.cell(slot).set([run]);
        batch.leave([run]);
        continue;
      }
      const value = inputs.mainOf(run) as Value;
      meter.count('started');
      if (isWhole(value)) {
        batch.cell(slot).set([run], [value.retain()]);
        meter.moved(value instanceof Sequence ? value.length : 1, 0, 0);
      } else {
        const { isSequence } = value;
        const writer = new NodeWriter(batch, slot, run, isSequence);
        await writer.pump(value, (items) => meter.moved(isSequence ? items.length : 0, 0, 0));
        if (!isSequence) meter.moved(1, 0, 0);
      }
      meter.count('done');
      batch.leave([run]);
    }
    meter.advance(batch.share * runs.length);
  } finally {
    inputs.release();
  }
}
