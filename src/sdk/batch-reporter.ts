import { ignore, type Pending } from '../async/waiting.js';
import type { Failure } from '../events/failure.js';
import type { ItemBatch } from '../values/item-batch.js';
import type { Meta } from '../values/item.js';
import type { BatchReport, RequestMeta } from '../wire/extension-meta.js';
import { failureMeta } from '../wire/frame-meta.js';
import { type BatchInput, BatchOutput } from './batch-values.js';
import type { BoundStage } from './bind.js';
import type { CallContext } from './call.js';
import type { DeclaredOutput } from './declare.js';
import type { Sink } from './output-sender.js';

/**
 * The remaining calls are handed back to the host once the results weigh this much, which is far
 * more than a batch is sized for.
 */
const MAX_RESULT_WEIGHT = 1 << 23;
const REPORT_WEIGHT = 1 << 20;
/** A report is the meta of one frame, and a failure may quote a program's output. */
const MAX_FAILURES = 32;

/** Where the response to a batch goes. */
export interface BatchResponse {
  /** The values that it announces are written next. */
  report(report: BatchReport): Pending;
  write(values: ItemBatch): Pending;
  /** Under `mayStream`: opens an output as a plain response would. */
  readonly open?: ((output: DeclaredOutput, meta?: Meta) => Sink) | undefined;
  end?(): void;
}

/** A request for a batch, once its arguments have been read. */
export interface BoundBatch {
  readonly stages: readonly BoundStage[];
  readonly meta: RequestMeta;
  readonly context: CallContext;
  readonly response: BatchResponse;
}

/** Makes the calls of one batch. */
export interface BatchServer {
  run(inputs: BatchInput): Promise<void>;
  /** The call under way is finished, and the rest are handed back. */
  stop(): void;
  /** Fails the call that is being waited for, and goes on with the next. */
  giveUp?(failure: Failure): void;
}

type CallFailure = NonNullable<BatchReport['failures']>[number];

/** Tells the host how the calls of a batch have ended, and which it gets back. */
export class BatchReporter {
  /** The calls that have ended since the last report. */
  ended = { done: 0, bytesIn: 0, outputs: [] as BatchOutput[], failures: [] as CallFailure[] };
  begun = 0;
  /** The calls from this one on have been handed back. */
  limit: number;
  /** Resolves once all reports so far have been sent. */
  sending = Promise.resolve();
  private reportedWeight = 0;

  constructor(
    private readonly batch: BoundBatch,
    /** Gives the statistics since it was last called. */
    private readonly takeTallies: () => BatchReport['stages'],
  ) {
    this.limit = batch.meta.calls ?? 0;
    this.startReport();
  }

  handBack(): Partial<BatchReport> {
    return this.begun < this.limit ? { handedBack: (this.limit = this.begun) } : {};
  }

  /** Sends the results at hand if they are many. Returns whether no further call should begin. */
  isFull(): boolean {
    if ((this.ended.outputs[0]?.weight ?? 0) > REPORT_WEIGHT) this.report({});
    return this.reportedWeight > MAX_RESULT_WEIGHT;
  }

  /** Records that the next call has failed, and reports that unless it can wait. */
  fail(failure: Failure, stage = 0): Pending {
    const { done, failures } = this.ended;
    failures.push({ at: done + failures.length, stage, ...failureMeta(failure) });
    if (this.batch.meta.onFailure === 'stop' || failure.retryAfter)
      return this.reportNow(this.handBack());
    const canWait = this.batch.meta.onFailure === 'defer' && failures.length < MAX_FAILURES;
    return canWait ? undefined : this.reportNow({});
  }

  report(news: Partial<BatchReport>): void {
    const { done, bytesIn, outputs, failures } = this.ended;
    const { response } = this.batch;
    this.startReport();
    for (const { weight } of outputs) this.reportedWeight += weight;
    const counts = outputs.some((each) => each.counts)
      ? outputs.map((each) => each.counts ?? null)
      : undefined;
    const stages = this.takeTallies();
    const report: BatchReport = { done, counts, bytesIn, failures, stages, ...news };
    const send = async (): Promise<void> => {
      await response.report(report);
      for (const output of outputs) await output.send(response);
    };
    this.sending = this.sending.then(send).finally(() => outputs.forEach((each) => each.release()));
    this.sending.catch(ignore);
  }

  /** Resolves once the report has left the process, which the next call may block or end. */
  async reportNow(news: Partial<BatchReport>): Promise<void> {
    this.report(news);
    await this.sending;
    this.batch.context.flush();
  }

  /** Sends the last report. `waits` says that the function waits rather than computes. */
  async end(waits: boolean | undefined): Promise<void> {
    this.report({ ...this.handBack(), waiting: waits || undefined });
    await this.sending;
    this.batch.response.end?.();
  }

  /** Lets go of results that will never be sent. */
  release(): void {
    for (const output of this.ended.outputs) output.release();
  }

  private startReport(): void {
    const outputs = this.batch.stages.at(-1)!.cap.outputs.map(() => new BatchOutput());
    this.ended = { done: 0, bytesIn: 0, outputs, failures: [] };
  }
}
