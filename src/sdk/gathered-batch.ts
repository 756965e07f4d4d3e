import { Failure } from '../events/failure.js';
import { times } from '../values/arrays.js';
import type { Item } from '../values/item.js';
import { MAX_BATCH_MS, type StageTally } from '../wire/extension-meta.js';
import { protocolError } from '../wire/frame.js';
import { BatchReporter, type BatchServer, type BoundBatch } from './batch-reporter.js';
import { type BatchInput, withOwnValues } from './batch-values.js';
import { ActiveCall } from './call.js';
import { failureOf } from './errors.js';
import type { Gatherer } from './gatherer.js';
import { type CallValue, OutputBuffer } from './output-buffer.js';
import { invoke } from './perform.js';

type Outcome = CallValue | undefined | Failure;

/** Makes the calls of a request to a cap with `batch`, as many at once as its function takes. */
export class GatheredBatch implements BatchServer {
  private readonly reporter: BatchReporter;
  private given = { items: 0, bytes: 0 };
  private isStopped = false;

  constructor(
    private readonly batch: BoundBatch,
    private readonly gatherer: Gatherer,
  ) {
    this.reporter = new BatchReporter(batch, () => [this.takeTally()]);
  }

  stop(): void {
    this.isStopped = true;
  }

  async run(inputs: BatchInput): Promise<void> {
    const { reporter, gatherer } = this;
    const { meta, context } = this.batch;
    const { clock } = context.slicer;
    // Later calls would queue behind other requests, while this one's `timeout=` runs.
    const deadline = clock.now() + (meta.timeoutMs === undefined ? MAX_BATCH_MS : -1);
    try {
      while (reporter.begun < reporter.limit && !this.isStopped) {
        if (meta.reportsEach) await reporter.reportNow({ stage: 0 });
        await context.roomToSend();
        const count = meta.reportsEach
          ? 1
          : Math.min(gatherer.size, reporter.limit - reporter.begun);
        await this.settle(times(count, () => this.begin(inputs)));
        if (reporter.isFull() || clock.now() > deadline) break;
      }
      await reporter.end(gatherer.waits);
    } finally {
      reporter.release();
    }
  }

  private async begin(inputs: BatchInput): Promise<Outcome> {
    const { context, stages } = this.batch;
    const { cap, args, varying } = stages[0]!;
    const buffers = cap.outputs.map((output) => new OutputBuffer(output, context.folder));
    const position = this.reporter.begun++;
    const input = inputs.next() as Item | undefined;
    try {
      if (input === undefined) throw protocolError('a call of a batch has no input');
      this.reporter.ended.bytesIn += input.roughSize;
      const own = varying.length > 0 ? withOwnValues({ ...args }, varying, context.scope) : args;
      const call = new ActiveCall(context, buffers, input, 0, position);
      await invoke(cap, input.retain(), own, call);
      const [buffer] = buffers;
      this.given.items += buffer?.items ?? 0;
      this.given.bytes += buffer?.bytes ?? 0;
      return buffer?.value();
    } catch (thrown) {
      buffers[0]?.discard();
      return failureOf(thrown);
    } finally {
      input?.release();
    }
  }

  /** In order, so that a failure is reported once the calls before it have ended. */
  private async settle(calls: Promise<Outcome>[]): Promise<void> {
    const { reporter } = this;
    const { scope } = this.batch.context;
    for (const call of calls) {
      const outcome = await call;
      if (!(outcome instanceof Failure)) {
        reporter.ended.done++;
        reporter.ended.outputs[0]?.add(outcome);
      } else if (!scope.reason) await reporter.fail(outcome)?.catch((thrown) => scope.fail(thrown));
    }
    scope.throwIfCancelled();
  }

  private takeTally(): StageTally {
    const { items, bytes } = this.given;
    this.given = { items: 0, bytes: 0 };
    return [this.gatherer.takeBusyMs(), items, bytes];
  }
}
