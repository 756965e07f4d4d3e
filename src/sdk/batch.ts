import type { Clock } from '../async/clock.js';
import { ignore, type Pending } from '../async/waiting.js';
import type { Failure } from '../events/failure.js';
import { Item } from '../values/item.js';
import { type BatchReport, MAX_BATCH_MS, type RequestMeta } from '../wire/extension-meta.js';
import { protocolError } from '../wire/frame.js';
import { noteAsync, takeTurn } from './async-turns.js';
import { BatchReporter, type BatchServer, type BoundBatch } from './batch-reporter.js';
import { type BatchInput, withOwnValues } from './batch-values.js';
import { BulkCalls } from './bulk-calls.js';
import { argsForEachCall } from './call-args.js';
import { ActiveCall, type CallContext } from './call.js';
import { DirectCalls, isSampled, type Tally } from './direct-calls.js';
import { failureOfCall } from './errors.js';
import { isTextual } from './forms.js';
import { timeIdleness, watchIdleness } from './idleness.js';
import { type CallValue, OutputBuffer, wholeOf } from './output-buffer.js';
import { OutputSender } from './output-sender.js';
import { conclude, invoke } from './perform.js';
import { remoteOf } from './remote.js';
import type { Args } from './spec.js';
import { ThreadWait } from './thread-wait.js';

/** Makes the calls of a batch one after another, each through one or more caps. */
export class BatchRunner implements BatchServer {
  private readonly tallies: Tally[];
  private readonly args: readonly (() => Args)[];
  private readonly lastStage: number;
  private readonly takesTexts: boolean;
  private readonly reporter: BatchReporter;
  private readonly stages: BoundBatch['stages'];
  private readonly meta: RequestMeta;
  private readonly context: CallContext;
  private readonly clock: Clock;
  private stage = 0;
  /** Under `reportsEach`, the last stage that the host has been told of. */
  private announced = 0;
  /** The output buffers of the running function. */
  private buffers: readonly OutputBuffer[] = [];
  /** The call under way is the last one here, and its output is passed on as it comes. */
  private isOverdue = false;
  private sender: OutputSender | undefined;
  private failCall: (failure: Failure) => void = ignore;
  private endTurn = ignore;
  private since: number;
  /** When the running stage's time was last added to its tally. Unset if this call is not timed. */
  private stageSince: number | undefined;
  private isStopped = false;
  private readonly onFull: (() => void) | undefined;

  constructor(private readonly batch: BoundBatch) {
    const { stages, meta, context } = batch;
    [this.stages, this.meta, this.context] = [stages, meta, context];
    this.clock = context.slicer.clock;
    this.reporter = new BatchReporter(batch, () => this.takeTallies());
    this.tallies = stages.map(() => [0, 0, 0]);
    this.args = stages.map(({ args }) => argsForEachCall(args));
    this.lastStage = stages.length - 1;
    this.takesTexts = isTextual(stages[0]!.cap.input!.form);
    this.since = this.clock.now();
    this.onFull = batch.response.open ? this.overdue.bind(this, false) : undefined;
  }

  stop(): void {
    this.isStopped = true;
  }

  giveUp(failure: Failure): void {
    this.failCall(failure);
  }

  async run(inputs: BatchInput): Promise<void> {
    const { clock, context, reporter } = this;
    const { cap } = this.stages[0]!;
    const thread = remoteOf(cap)?.thread;
    const bulk = BulkCalls.for(this.batch, reporter, this.tallies[0]!);
    const { args, tallies } = this;
    const direct = DirectCalls.for(this.batch, reporter, { args, tallies }, (stage) =>
      this.openBuffers(stage),
    );
    let cancelTimer: (() => void) | undefined;
    let isKnownToWait: (() => boolean) | undefined;
    try {
      for (let wait = ThreadWait.onInput(context), pause; (pause = wait.pause());) await pause;
      if (thread) this.endTurn = await thread.take(context);
      const turn =
        thread || this.meta.announcesStart ? undefined : takeTurn(cap, context, reporter);
      if (turn) this.endTurn = await turn;
      context.scope.throwIfCancelled();
      const deadline = (this.since = clock.now()) + MAX_BATCH_MS;
      while (reporter.begun < reporter.limit && !this.isStopped) {
        if (this.meta.reportsEach) await reporter.reportNow({ stage: 0 });
        const many = cancelTimer ? undefined : bulk?.make(inputs, deadline - clock.now());
        const areMade = many && (await many);
        try {
          const pending = areMade ? undefined : this.makeCalls(inputs, direct, deadline);
          if (pending !== undefined) {
            if (!isKnownToWait) noteAsync(cap);
            if (!thread) isKnownToWait ??= watchIdleness(cap, clock);
            cancelTimer ??= this.watchTime(!thread);
            await this.unlessGivenUp(pending);
            context.scope.throwIfCancelled();
          }
        } catch (thrown) {
          await this.failed(thrown);
        }
        if (reporter.isFull() || clock.now() > deadline) break;
      }
      cancelTimer?.();
      this.endTurn();
      await this.sender?.finish();
      await reporter.end(isKnownToWait?.());
    } finally {
      cancelTimer?.();
      this.endTurn();
      reporter.release();
    }
  }

  private makeCalls(
    inputs: BatchInput,
    direct: DirectCalls | undefined,
    deadline: number,
  ): Pending {
    const before = this.reporter.begun;
    const left = direct?.make(inputs, deadline);
    if (left === undefined) return this.reporter.begun > before ? undefined : this.begin(inputs);
    this.stage = left.stage;
    if ('input' in left) return this.pass(left.input);
    this.buffers = left.call.targets as readonly OutputBuffer[];
    this.stageSince = left.since;
    const pending = conclude(left);
    return pending ? this.passOnAfter(pending) : this.pass(this.finishStage());
  }

  private begin(inputs: BatchInput): Pending {
    this.stage = this.announced = 0;
    this.reporter.begun++;
    const input = this.takesTexts ? inputs.nextText() : inputs.next();
    const { varying } = this.stages[0]!;
    if (typeof input === 'string') this.reporter.ended.bytesIn += input.length;
    else if (input instanceof Item) this.reporter.ended.bytesIn += input.roughSize;
    else
      for (const { roughSize } of input?.store.items ?? [])
        this.reporter.ended.bytesIn += roughSize;
    if (input === undefined) throw protocolError('a call of a batch has no input');
    if (varying.length === 0) return this.pass(input);
    let args;
    try {
      args = withOwnValues(this.args[0]!(), varying, this.context.scope);
    } finally {
      if (args === undefined) release(input);
    }
    return this.pass(input, args);
  }

  /** Takes a value through the stages that are left. It waits only if a function does. */
  private pass(first: CallValue | undefined, firstArgs?: Args): Pending {
    const isTimed = this.lastStage > 0 && isSampled(this.reporter.begun - 1, this.reporter.limit);
    for (let value = first, args = firstArgs; value !== undefined; args = undefined) {
      if (this.meta.reportsEach && this.stage > this.announced) return this.announce(value);
      const { cap } = this.stages[this.stage]!;
      if (isTimed) this.stageSince = this.clock.now();
      this.openBuffers(this.stage);
      if (this.isOverdue) this.stream();
      const call = new ActiveCall(
        this.context,
        this.buffers,
        value instanceof Item ? value : undefined,
        this.stage,
        this.reporter.begun - 1,
      );
      const pending = invoke(cap, value, args ?? this.args[this.stage]!(), call);
      if (pending !== undefined) return this.passOnAfter(pending);
      value = this.finishStage();
    }
  }

  private async announce(value: CallValue): Promise<void> {
    await this.reporter.reportNow({ stage: (this.announced = this.stage) });
    await this.pass(value);
  }

  private openBuffers(stage: number): readonly OutputBuffer[] {
    const { outputs } = this.stages[stage]!.cap;
    const onFull = stage === this.lastStage ? this.onFull : undefined;
    const { folder } = this.context;
    this.stage = stage;
    return (this.buffers =
      outputs.length === 1
        ? [new OutputBuffer(outputs[0]!, folder, onFull)]
        : outputs.map((output) => new OutputBuffer(output, folder, onFull)));
  }

  private async passOnAfter(stage: Promise<void>): Promise<void> {
    const { begun } = this.reporter;
    await stage;
    // The call may have been failed by `giveUp` meanwhile.
    if (this.reporter.begun === begun) await this.pass(this.finishStage());
  }

  private unlessGivenUp(call: Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.failCall = reject;
      call.then(resolve, reject);
    });
  }

  /** Returns the input of the next stage, if there is one. */
  private finishStage(): CallValue | undefined {
    const { buffers } = this;
    const { ended } = this.reporter;
    const tally = this.tallies[this.stage]!;
    const main = this.sender ? undefined : buffers[0]?.value();
    const further = buffers.length > 1 ? buffers.slice(1).map(valueOf) : undefined;
    const first = buffers[0];
    if (first)
      tally[1] += first.output.sequence
        ? first.items
        : Number(first.used || !first.output.optional);
    for (let at = 0; at < buffers.length; at++) tally[2] += buffers[at]!.bytes;
    this.timeStage();
    this.stageSince = undefined;
    this.buffers = NO_BUFFERS;
    if (this.stage < this.lastStage) {
      this.stage++;
      further?.forEach(release);
      return main;
    }
    if (this.sender) return undefined;
    ended.done++;
    ended.outputs[0]?.add(main);
    if (further)
      for (let at = 0; at < further.length; at++) ended.outputs[at + 1]!.add(further[at]);
  }

  /**
   * Ends the batch early if it takes too long, and reports whether that is because a call waits for
   * I/O. An async function that only computes must not be reported so, or a farm's first worker
   * would get every batch.
   */
  private watchTime(mayWait: boolean): () => void {
    const { clock } = this;
    const wasIdle = timeIdleness(clock);
    let cancel = clock.after(MAX_BATCH_MS, () => {
      const waits = mayWait && wasIdle();
      this.overdue(waits);
      if (mayWait && !waits)
        cancel = clock.after(MAX_BATCH_MS, () => this.reporter.report({ waiting: true }));
    });
    return () => cancel();
  }

  /** The call under way has taken too long, or given too much, to keep the others waiting. */
  private overdue(waiting: boolean): void {
    this.reporter.report({ ...this.reporter.handBack(), waiting });
    // Its reader may need the thread, to make room for more.
    this.endTurn();
    if (!this.isOverdue) this.stream();
    this.isOverdue = true;
  }

  private stream(): void {
    const [buffer] = this.buffers;
    const { open } = this.batch.response;
    if (!open || this.stage < this.lastStage || buffer === undefined) return;
    this.reporter.report({ streams: true });
    this.sender = new OutputSender(buffer.output, open, this.context);
    buffer.divert(this.sender);
  }

  private async failed(thrown: unknown): Promise<void> {
    for (const buffer of this.buffers) buffer.discard();
    this.buffers = NO_BUFFERS;
    this.context.scope.throwIfCancelled();
    const failure = failureOfCall(thrown, this.stages[this.stage]!.cap.input?.form);
    if (this.sender) {
      await Promise.all([this.reporter.sending, this.sender.flushed()]);
      throw failure;
    }
    this.timeStage();
    this.stageSince = undefined;
    await this.reporter.fail(failure, this.stage);
  }

  private timeStage(): void {
    if (this.stageSince === undefined) return;
    const now = this.clock.now();
    this.tallies[this.stage]![0] += now - this.stageSince;
    this.stageSince = now;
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

function valueOf(buffer: OutputBuffer): CallValue | undefined {
  return buffer.value();
}

function release(value: CallValue | undefined): void {
  if (value !== undefined) wholeOf(value).release();
}
