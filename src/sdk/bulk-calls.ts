import type { ItemBatch } from '../values/item-batch.js';
import type { BatchReporter, BoundBatch } from './batch-reporter.js';
import type { BatchInput } from './batch-values.js';
import { ActiveCall } from './call.js';
import type { Tally } from './direct-calls.js';
import { type Remote, remoteOf } from './remote.js';

/** After a failure the rest is sent again, so where many fail only a few are sent at a time. */
const [FEWEST_SENT, GROWTH] = [16, 4];

/** Makes many calls of a remote function in one round trip, and never unpacks their values. */
export class BulkCalls {
  private most = Infinity;

  private constructor(
    private readonly many: NonNullable<Remote['many']>,
    private readonly batch: BoundBatch,
    private readonly reporter: BatchReporter,
    private readonly tally: Tally,
  ) {}

  /** Undefined if each call must be made by itself. */
  static for(batch: BoundBatch, reporter: BatchReporter, tally: Tally): BulkCalls | undefined {
    const [stage, ...fused] = batch.stages;
    const many = remoteOf(stage!.cap)?.many;
    const isPlain = fused.length === 0 && stage!.varying.length === 0 && !batch.meta.reportsEach;
    return many && isPlain ? new BulkCalls(many, batch, reporter, tally) : undefined;
  }

  /** Resolves to false if the next call has begun, and the caller must see it to its end. */
  make(inputs: BatchInput, ms: number): Promise<boolean> | undefined {
    const { limit, begun } = this.reporter;
    // A lone call may well be slow, and by itself its output is passed on as it comes.
    const items = limit > 1 ? inputs.peek(Math.min(this.most, limit - begun)) : undefined;
    return items && this.send(items, inputs, ms);
  }

  private async send(items: ItemBatch, inputs: BatchInput, ms: number): Promise<boolean> {
    const { reporter, tally } = this;
    const { context, stages } = this.batch;
    const call = new ActiveCall(context, [], undefined, 0, reporter.begun);
    // An unfinished call may still need its scratch space.
    context.scope.onCancel(() => call.cleanUp());
    const made = await this.many(items, stages[0]!.args, call, ms);
    const { done, failure } = made;
    const ended = done + Number(failure !== undefined);
    inputs.skip(ended);
    reporter.begun += ended;
    reporter.ended.done += done;
    reporter.ended.bytesIn += items.slice(0, ended).size;
    reporter.ended.outputs[0]?.addMany(done, made.items, made.counts);
    tally[1] += made.items.length;
    tally[2] += made.items.size;
    this.most = FEWEST_SENT + GROWTH * done;
    if (failure) await reporter.fail(failure);
    return !made.isUnfinished;
  }
}
