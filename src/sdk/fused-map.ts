import type { Clock } from '../async/clock.js';
import type { ItemBatch } from '../values/item-batch.js';
import type { ItemStream } from '../values/item-stream.js';
import { preview } from '../values/preview.js';
import { type BatchReport, STAGE_LEVEL, type StageReport } from '../wire/extension-meta.js';
import { readFailure } from '../wire/frame-meta.js';
import { BatchInput } from './batch-values.js';
import { BatchRunner } from './batch.js';
import type { BoundStage } from './bind.js';
import type { CallContext } from './call.js';
import type { DeclaredOutput } from './declare.js';
import type { Tally } from './direct-calls.js';
import type { Sink } from './output-sender.js';

/** The figures of a fused request are sent this often. */
export const REPORT_MS = 100;

type CallFailure = NonNullable<BatchReport['failures']>[number];

/** The end of a fused request: serves each batch of items that the caps before it make. */
export class FusedMap {
  private readonly tallies: Tally[];
  /** The calls that have succeeded: in all, and by the last report. */
  private done = 0;
  private reported = 0;
  private sink: Sink | undefined;
  private cancelTimer: (() => void) | undefined;

  constructor(
    private readonly stages: readonly BoundStage[],
    /** That of its first cap in the request. */
    private readonly position: number,
    private readonly context: CallContext,
    private readonly clock: Clock,
    private readonly open: (output: DeclaredOutput, input: ItemStream) => Sink,
  ) {
    this.tallies = stages.map(() => [0, 0, 0]);
    context.scope.onCancel(() => this.cancelTimer?.());
  }

  /** A failure ends the request, so `beforeFailing` is the last chance to send anything. */
  async run(input: ItemStream, beforeFailing: () => void): Promise<void> {
    try {
      for (let items; (items = await input.read());) {
        try {
          for (let rest = items; rest.length > 0;) rest = rest.slice(await this.serve(rest, input));
        } finally {
          items.release();
        }
      }
      this.context.scope.throwIfCancelled();
      this.opened(input).end();
      this.report();
    } catch (thrown) {
      beforeFailing();
      this.context.scope.fail(thrown);
      throw thrown;
    }
  }

  /** Resolves to the number of items that it has served. */
  private async serve(items: ItemBatch, input: ItemStream): Promise<number> {
    const { stages, position } = this;
    const before = this.done;
    let failed = undefined as CallFailure | undefined;
    const report = (news: BatchReport): undefined => {
      this.count(news);
      failed ??= news.failures?.[0];
    };
    const log: CallContext['log'] = ({ stage = 0, ...entry }) =>
      this.context.log({ ...entry, stage: position + stage, call: undefined });
    const inputs = BatchInput.of(items.retain());
    try {
      await new BatchRunner({
        stages,
        meta: { calls: items.length, onFailure: 'stop' },
        context: { ...this.context, log },
        response: { report, write: (values) => this.opened(input).write(values) },
      }).run(inputs);
    } finally {
      inputs.release();
    }
    if (failed === undefined) return this.done - before;
    const item = { item: this.done, source: preview(items.at(this.done - before)!) };
    this.report({ stage: failed.stage, item });
    throw readFailure(failed);
  }

  private opened(input: ItemStream): Sink {
    const [output] = this.stages.at(-1)!.cap.outputs;
    const ofAll = { ...output!, sequence: true, streaming: true };
    return (this.sink ??= this.open(ofAll, input));
  }

  private count({ done, stages }: BatchReport): void {
    this.done += done;
    stages.forEach((tally, stage) => tally.forEach((n, at) => (this.tallies[stage]![at]! += n)));
    if (!this.context.scope.reason)
      this.cancelTimer ??= this.clock.after(REPORT_MS, () => this.report());
  }

  private report(failed?: { stage: number; item: StageReport['item'] }): void {
    const calls = this.done - this.reported;
    this.cancelTimer?.();
    [this.reported, this.cancelTimer] = [this.done, undefined];
    this.tallies.forEach((tally, stage) => {
      const report: StageReport = {
        tally,
        calls: calls + Number(stage < (failed?.stage ?? 0)),
        ...(stage === failed?.stage && { ending: 'failed', item: failed.item }),
      };
      const message = JSON.stringify(report);
      this.context.log({ level: STAGE_LEVEL, message, stage: this.position + stage });
      tally.fill(0);
    });
  }
}
