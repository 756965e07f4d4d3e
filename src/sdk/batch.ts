import { Failure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import { isInMemory } from '../values/column.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, type Meta } from '../values/item.js';
import { Scope } from '../async/scope.js';
import { Sequence, type WholeValue } from '../values/value.js';
import { ignore, type Pending } from '../async/waiting.js';
import { failureMeta } from '../wire/frame-meta.js';
import { type BatchReport, MAX_BATCH_MS, type RequestMeta } from '../wire/extension-meta.js';
import { protocolError } from '../wire/frame.js';
import { OutStream } from '../wire/streams.js';
import { BatchInput, BatchOutput } from './batch-values.js';
import type { BoundStage } from './bind.js';
import { ActiveCall, type CallContext } from './call.js';
import type { DeclaredCap, DeclaredOutput } from './declare.js';
import { failureOfCall } from './errors.js';
import { SpooledArgument } from './input.js';
import { OutputSender, type Sink } from './output-sender.js';
import { OutputBuffer } from './output-buffer.js';
import { invoke } from './perform.js';
import { argsForEachCall } from './call-args.js';
import type { Args } from './spec.js';
import { ThreadWait } from './thread-wait.js';

/** The remaining calls also go back once the results weigh this much, far more than expected. */
const MAX_RESULT_WEIGHT = 1 << 23;
/** A report is the meta of one frame, and a failure may quote a program's output. */
const MAX_FAILURES = 32;
const REPORT_WEIGHT = 1 << 20;
/** Reading the clock costs as much as a cheap function, so stages are timed on a sample. */
const TIMED_EVERY = 16;
/** Every call of a batch this small is timed, since the host sends cheap calls in larger ones. */
const ALL_TIMED_UP_TO = 256;
/** A function that computes may well wait once, for something to load. */
const MIN_IDLE_BATCHES = 3;

/** Where the response to a batch goes. */
export interface BatchResponse {
  readonly reports: Pick<OutStream, 'write' | 'end'>;
  /** Opens an output as a plain response would. */
  open(output: DeclaredOutput, meta?: Meta): Sink;
}

type CallFailure = NonNullable<BatchReport['failures']>[number];

/** Makes the calls of a batch one after another, each through one or more caps. */
export class BatchRunner {
  private readonly tallies: [busyMs: number, itemsOut: number, bytesOut: number][];
  private readonly args: readonly (() => Args)[];
  private readonly lastStage: number;
  /** The calls that have ended since the last report. */
  private ended = {
    done: 0,
    bytesIn: 0,
    outputs: [] as BatchOutput[],
    failures: [] as CallFailure[],
  };
  private reportedWeight = 0;
  private limit: number;
  private begun = 0;
  private stage = 0;
  /** Under `reportsEach`, the last stage that the host has been told of. */
  private announced = 0;
  /** The output buffers of the running function. */
  private buffers: readonly OutputBuffer[] = [];
  /** The call under way is the last one here, and its output is passed on as it comes. */
  private isOverdue = false;
  private sender: OutputSender | undefined;
  private failCall: (failure: Failure) => void = ignore;
  private sending = Promise.resolve();
  private since: number;
  /** When the running stage's time was last added to its tally. Unset if this call is not timed. */
  private stageSince: number | undefined;
  private isStopped = false;
  private readonly onFull: (() => void) | undefined;

  constructor(
    private readonly stages: readonly BoundStage[],
    private readonly meta: RequestMeta,
    private readonly context: CallContext,
    private readonly clock: Clock,
    private readonly response: BatchResponse,
  ) {
    this.tallies = stages.map(() => [0, 0, 0]);
    this.args = stages.map(({ args }) => argsForEachCall(args));
    this.lastStage = stages.length - 1;
    this.since = clock.now();
    this.limit = meta.calls ?? 0;
    this.onFull = meta.mayStream ? this.overdue.bind(this, false) : undefined;
    this.startReport();
  }

  /** The call under way is finished, and the rest are handed back. */
  stop(): void {
    this.isStopped = true;
  }

  /** Fails the call that is being waited for, and goes on with the next. */
  giveUp(failure: Failure): void {
    this.failCall(failure);
  }

  async run(inputs: BatchInput): Promise<void> {
    const { clock, context } = this;
    let cancelTimer: (() => void) | undefined;
    let isKnownToWait: (() => boolean) | undefined;
    try {
      for (let wait = ThreadWait.onInput(context), pause; (pause = wait.pause());) await pause;
      context.scope.throwIfCancelled();
      const deadline = (this.since = clock.now()) + MAX_BATCH_MS;
      while (this.begun < this.limit && !this.isStopped) {
        if (this.meta.reportsEach) await this.reportNow({ stage: 0 });
        try {
          const pending = this.begin(inputs);
          if (pending !== undefined) {
            isKnownToWait ??= watchIdleness(this.stages[0]!.cap, clock);
            cancelTimer ??= clock.after(MAX_BATCH_MS, () => this.overdue(true));
            await this.unlessGivenUp(pending);
            context.scope.throwIfCancelled();
          }
        } catch (thrown) {
          await this.failed(thrown);
        }
        if ((this.ended.outputs[0]?.weight ?? 0) > REPORT_WEIGHT) this.report({});
        if (this.reportedWeight > MAX_RESULT_WEIGHT || clock.now() > deadline) break;
      }
      cancelTimer?.();
      await this.sender?.finish();
      this.report({ ...this.handBack(), waiting: isKnownToWait?.() || undefined });
      await this.sending;
      this.response.reports.end();
    } finally {
      cancelTimer?.();
      for (const output of this.ended.outputs) output.release();
    }
  }

  private begin(inputs: BatchInput): Pending {
    this.stage = this.announced = 0;
    this.begun++;
    const input = inputs.next();
    const { varying } = this.stages[0]!;
    if (input instanceof Item) this.ended.bytesIn += input.roughSize;
    else for (const { roughSize } of input?.store.items ?? []) this.ended.bytesIn += roughSize;
    if (input === undefined) throw protocolError('a call of a batch has no input');
    if (varying.length === 0) return this.pass(input);
    let args;
    try {
      args = withOwnValues(this.args[0]!(), varying, this.context.scope);
    } finally {
      if (args === undefined) input.release();
    }
    return this.pass(input, args);
  }

  /** Takes a value through the stages that are left. It waits only if a function does. */
  private pass(first: WholeValue | undefined, firstArgs?: Args): Pending {
    const isTimed = this.limit <= ALL_TIMED_UP_TO || this.begun % TIMED_EVERY === 1;
    for (let value = first, args = firstArgs; value !== undefined; args = undefined) {
      if (this.meta.reportsEach && this.stage > this.announced) return this.announce(value);
      const { cap } = this.stages[this.stage]!;
      if (isTimed) this.stageSince = this.clock.now();
      this.buffers = this.buffersFor(cap);
      if (this.isOverdue) this.stream();
      const call = new ActiveCall(
        this.context,
        this.buffers,
        value instanceof Item ? value : undefined,
        this.stage,
        this.begun - 1,
      );
      const pending = invoke(cap, value, args ?? this.args[this.stage]!(), call);
      if (pending !== undefined) return this.passOnAfter(pending);
      value = this.finishStage();
    }
  }

  private async announce(value: WholeValue): Promise<void> {
    await this.reportNow({ stage: (this.announced = this.stage) });
    await this.pass(value);
  }

  private buffersFor({ outputs }: DeclaredCap): OutputBuffer[] {
    const onFull = this.stage === this.lastStage ? this.onFull : undefined;
    const { folder } = this.context;
    if (outputs.length === 1) return [new OutputBuffer(outputs[0]!, folder, onFull)];
    return outputs.map((output) => new OutputBuffer(output, folder, onFull));
  }

  private async passOnAfter(stage: Promise<void>): Promise<void> {
    const { begun } = this;
    await stage;
    // The call may have been failed by `giveUp` meanwhile.
    if (this.begun === begun) await this.pass(this.finishStage());
  }

  private unlessGivenUp(call: Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.failCall = reject;
      call.then(resolve, reject);
    });
  }

  /** Returns the input of the next stage, if there is one. */
  private finishStage(): WholeValue | undefined {
    const { buffers, ended } = this;
    const tally = this.tallies[this.stage]!;
    const main = this.sender ? undefined : buffers[0]?.value();
    const further = buffers.length > 1 ? buffers.slice(1).map(valueOf) : undefined;
    for (let at = 0; at < buffers.length; at++) {
      const buffer = buffers[at]!;
      tally[1] += buffer.output.sequence
        ? buffer.items
        : Number(buffer.used || !buffer.output.optional);
      tally[2] += buffer.bytes;
    }
    this.timeStage();
    this.stageSince = undefined;
    this.buffers = NO_BUFFERS;
    if (this.stage < this.lastStage) {
      this.stage++;
      further?.forEach((value) => value?.release());
      return main;
    }
    if (this.sender) return undefined;
    ended.done++;
    ended.outputs[0]?.add(main);
    if (further)
      for (let at = 0; at < further.length; at++) ended.outputs[at + 1]!.add(further[at]);
  }

  /** The call under way has taken too long, or given too much, to keep the others waiting. */
  private overdue(waiting: boolean): void {
    this.report({ ...this.handBack(), waiting });
    if (!this.isOverdue) this.stream();
    this.isOverdue = true;
  }

  private stream(): void {
    const [buffer] = this.buffers;
    if (!this.meta.mayStream || this.stage < this.lastStage || buffer === undefined) return;
    this.report({ streams: true });
    this.sender = new OutputSender(
      buffer.output,
      (...what) => this.response.open(...what),
      this.context.scope,
    );
    buffer.divert(this.sender);
  }

  private async failed(thrown: unknown): Promise<void> {
    for (const buffer of this.buffers) buffer.discard();
    this.buffers = NO_BUFFERS;
    this.context.scope.throwIfCancelled();
    const failure = failureOfCall(thrown, this.stages[this.stage]!.cap.input?.form);
    if (this.sender) {
      await Promise.all([this.sending, this.sender.flushed()]);
      throw failure;
    }
    const { done, failures } = this.ended;
    failures.push({ at: done + failures.length, stage: this.stage, ...failureMeta(failure) });
    this.timeStage();
    this.stageSince = undefined;
    const stops = this.meta.onFailure === 'stop' || !!failure.retryAfter;
    if (!stops && this.meta.onFailure === 'defer' && failures.length < MAX_FAILURES) return;
    await this.reportNow(stops ? this.handBack() : {});
  }

  /** Resolves once the report has left the process, which the next call may block or end. */
  private async reportNow(news: Partial<BatchReport>): Promise<void> {
    this.report(news);
    await this.sending;
    this.context.flush();
  }

  private timeStage(): void {
    if (this.stageSince === undefined) return;
    const now = this.clock.now();
    this.tallies[this.stage]![0] += now - this.stageSince;
    this.stageSince = now;
  }

  private handBack(): Partial<BatchReport> {
    return this.begun < this.limit ? { handedBack: (this.limit = this.begun) } : {};
  }

  private startReport(): void {
    const outputs = this.stages[this.lastStage]!.cap.outputs.map(() => new BatchOutput());
    this.ended = { done: 0, bytesIn: 0, outputs, failures: [] };
  }

  private report(news: Partial<BatchReport>): void {
    const { done, bytesIn, outputs, failures } = this.ended;
    const { reports } = this.response;
    this.startReport();
    for (const { weight } of outputs) this.reportedWeight += weight;
    const counts = outputs.some((each) => each.counts)
      ? outputs.map((each) => each.counts ?? null)
      : undefined;
    const report: BatchReport = {
      done,
      counts,
      bytesIn,
      failures,
      stages: this.takeTallies(),
      ...news,
    };
    const send = async (): Promise<void> => {
      await reports.write(ItemBatch.of([new Item('', 0, undefined, report)]));
      for (const output of outputs) await output.send(reports);
    };
    this.sending = this.sending.then(send).finally(() => outputs.forEach((each) => each.release()));
    this.sending.catch(ignore);
  }

  /** Splits the time since the last report among the stages, in proportion to their samples. */
  private takeTallies(): BatchReport['stages'] {
    this.timeStage();
    const elapsed = this.clock.now() - this.since;
    this.since += elapsed;
    const sampled = this.tallies.reduce((sum, [busy]) => sum + busy, 0);
    return this.tallies.map((tally) => {
      const [busy, items, bytes] = tally;
      tally.fill(0);
      return [elapsed * (sampled > 0 ? busy / sampled : 1 / this.tallies.length), items, bytes];
    });
  }
}

const NO_BUFFERS: readonly OutputBuffer[] = [];

function valueOf(buffer: OutputBuffer): WholeValue | undefined {
  return buffer.value();
}

/** Adds the per-call arguments. Every input advances, even if decoding one of them throws. */
function withOwnValues(args: Args, varying: BoundStage['varying'], scope: Scope): Args {
  const values = varying.map(([, input]) => input.next());
  for (const value of values) if (!isInMemory(value)) scope.onCancel(() => value?.release());
  const own = args as Record<string, unknown>;
  varying.forEach(([arg], at) => {
    const value = values[at];
    if (value instanceof Sequence)
      own[arg.name] = arg.spooled
        ? new SpooledArgument(value, arg)
        : value.store.items!.map((item) => arg.decode(item));
    else if (value) own[arg.name] = arg.decode(value);
  });
  return own;
}

const idleBatchesInARow = new WeakMap<DeclaredCap, number>();

/**
 * Tells an async function that waits from one that computes, by whether the thread goes idle. Call
 * the result once, at the end of a batch. It returns whether the cap is one that waits.
 */
export function watchIdleness(cap: DeclaredCap, clock: Clock): () => boolean {
  const idleMs = (): number => clock.idleMs?.() ?? 0;
  const [since, idleBefore] = [clock.now(), idleMs()];
  return () => {
    const wasIdle = idleMs() - idleBefore > (clock.now() - since) / 2;
    const count = wasIdle ? (idleBatchesInARow.get(cap) ?? 0) + 1 : 0;
    idleBatchesInARow.set(cap, count);
    return count >= MIN_IDLE_BATCHES;
  };
}
