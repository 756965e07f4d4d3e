import { type Failure, toFailure } from '../events/failure.js';
import { Channel } from '../values/channel.js';
import type { Clock } from '../async/clock.js';
import type { ItemStream } from '../values/item-stream.js';
import type { Meta } from '../values/item.js';
import { Scope, UNWANTED } from '../async/scope.js';
import { deferred, ignore } from '../async/waiting.js';
import { STAGE_LEVEL, type StageReport } from '../wire/extension-meta.js';
import type { BoundStage } from './bind.js';
import type { CallContext } from './call.js';
import type { DeclaredOutput } from './declare.js';
import { FusedMap, REPORT_MS } from './fused-map.js';
import type { Sink } from './output-sender.js';
import { StreamingCall } from './perform.js';
import { Stopwatch } from './stopwatch.js';

const DISCARD: Sink = { isLocal: true, write: () => Promise.resolve(), end: ignore };

type Open = (output: DeclaredOutput, input: ItemStream, meta?: Meta) => Sink;

/** Runs several caps side by side, each reading the main output of the one before it. */
export async function runFused(
  stages: readonly BoundStage[],
  mapsFrom: number | undefined,
  first: ItemStream,
  context: CallContext,
  clock: Clock,
  open: Open,
): Promise<void> {
  const running: FusedStage[] = [];
  for (const [position, stage] of stages.slice(0, mapsFrom).entries()) {
    const input = running.at(-1)?.hop ?? first;
    const isLast = position === stages.length - 1;
    running.push(new FusedStage(stage, position, input, context, clock, isLast ? open : undefined));
  }
  const map = mapsFrom && new FusedMap(stages.slice(mapsFrom), mapsFrom, context, clock, open);
  const reportAll = (): void => running.forEach((stage) => stage.reportIfDue());
  try {
    await Promise.all([
      ...running.map((stage) => stage.run()),
      map && map.run(running.at(-1)!.hop, reportAll),
    ]);
  } finally {
    // A later stage may read a file in an earlier one's scratch space.
    for (const { call } of running) call.cleanUp();
  }
}

class FusedStage {
  readonly hop: Channel;
  readonly call: StreamingCall;
  private readonly scope: Scope;
  private readonly abandoned = deferred();
  private readonly stopwatch: Stopwatch;
  private items = 0;
  private bytes = 0;
  private cancelTimer: (() => void) | undefined;

  constructor(
    private readonly stage: BoundStage,
    private readonly position: number,
    private readonly input: ItemStream,
    private readonly context: CallContext,
    private readonly clock: Clock,
    /** For the last stage, whose outputs are the response. */
    open: Open | undefined,
  ) {
    const scope = (this.scope = new Scope(context.scope));
    // One batch at a time, so that items are garbage before V8 moves them to its old generation.
    this.hop = new Channel(
      stage.cap.outputs[0]?.sequence ?? false,
      context.folder,
      () => this.unwanted(),
      1,
    );
    this.hop.holdBack(true);
    scope.onCancel((reason) => this.hop.end(reason));
    const log: CallContext['log'] = (entry) => context.log({ ...entry, stage: position });
    const sinkFor = (output: DeclaredOutput, meta?: Meta): Sink =>
      this.counted(
        open ? open(output, input, meta) : output.isMain ? this.intoHop(output) : DISCARD,
        output,
      );
    this.stopwatch = new Stopwatch(clock);
    const timed = this.stopwatch.reading(input, () => this.reportSoon());
    this.call = new StreamingCall(stage.cap, timed, { ...context, scope, log }, sinkFor, position);
    this.call.stopwatch = this.stopwatch;
    context.scope.onCancel(() => this.cancelTimer?.());
  }

  async run(): Promise<void> {
    try {
      await Promise.race([this.call.perform(this.stage.args), this.abandoned.promise]);
    } catch (thrown) {
      if (this.scope.reason !== UNWANTED)
        throw this.failed(this.scope.failure ?? toFailure(thrown));
    }
    // A failing reader closes its input first. Its failure must be reported before this stage's
    // end.
    if (this.scope.reason === UNWANTED) await new Promise<void>((go) => this.clock.soon(go));
    this.hop.end();
    this.report('done');
  }

  reportIfDue(): void {
    if (this.cancelTimer !== undefined && this.cancelTimer !== ignore) this.report();
  }

  private failed(failure: Failure): Failure {
    this.report('failed');
    this.context.scope.fail(failure);
    return failure;
  }

  /** As in the host: a bounded step is left to finish, and one that may never end is ended. */
  private unwanted(): void {
    if (!this.stage.cap.outputs[0]?.streaming && !this.input.unbounded) return;
    this.scope.cancel(UNWANTED);
    this.input.close();
    this.abandoned.resolve();
  }

  private intoHop({ streaming }: DeclaredOutput): Sink {
    const { hop } = this;
    hop.unbounded = streaming && this.input.unbounded;
    const write: Sink['write'] = (items) => {
      hop.push(items.retain());
      return hop.room();
    };
    return { isLocal: true, write, end: ignore };
  }

  private counted(sink: Sink, output: DeclaredOutput): Sink {
    const isMain = output === this.stage.cap.outputs[0];
    if (isMain && !output.sequence) this.items++;
    const write: Sink['write'] = (items) => {
      if (isMain && output.sequence) this.items += items.length;
      this.bytes += items.size;
      this.reportSoon();
      return this.stopwatch.without(sink.write(items));
    };
    return { isLocal: sink.isLocal === true, write, end: () => sink.end() };
  }

  private reportSoon(): void {
    if (!this.scope.reason) this.cancelTimer ??= this.clock.after(REPORT_MS, () => this.report());
  }

  private report(ending?: StageReport['ending']): void {
    const report: StageReport = { tally: [this.stopwatch.take(), this.items, this.bytes], ending };
    this.cancelTimer?.();
    [this.items, this.bytes, this.cancelTimer] = [0, 0, ending && ignore];
    this.context.log({ level: STAGE_LEVEL, message: JSON.stringify(report), stage: this.position });
  }
}
