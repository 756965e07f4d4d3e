import type { Failure } from '../events/failure.js';
import type { Clock } from '../stream/clock.js';
import { type Flow, nextLoad } from '../stream/flow.js';
import { Item } from '../stream/item.js';
import type { Whole } from '../stream/value.js';
import { ignore } from '../stream/waiting.js';
import { failureMeta } from '../wire/attribution.js';
import type { RunsHead, RunsReport } from '../wire/runs.js';
import type { Stage } from './bind.js';
import { ActiveCall, type Setting } from './call.js';
import { failureOfCall } from './errors.js';
import { watchIdleness } from './idleness.js';
import { Keeper } from './keeper.js';
import { invoke } from './perform.js';
import { RunInputs } from './run-inputs.js';
import { RunResults, type RunSink } from './run-results.js';
import { argsForEachRun } from './shared-args.js';
import type { Args } from './spec.js';
import { ThreadTurn } from './thread-turn.js';

/** After this long the runs not yet begun go back to the host, which can spread them out. */
const PATIENCE_MS = 75;
/** So they do after this much, which is far more than the host has reckoned with. */
const MOST_WEIGHT = 1 << 23;
const REPORT_WEIGHT = 1 << 20;
/** Reading the clock costs as much as a cheap function, so stages are timed on a sample. */
const TIMED_EVERY = 16;
/** A batch is this small only if its runs are not that cheap. */
const ALL_TIMED_UP_TO = 256;

/** Takes a batch of a map's runs, one after another, through one or more caps. */
export class RunBatch {
  private readonly tallies: [busyMs: number, itemsOut: number, bytesOut: number][];
  private readonly args: readonly (() => Args)[];
  private results = new RunResults();
  private reported = 0;
  private limit: number;
  private begun = 0;
  private isStopped = false;
  private failRun: (failure: Failure) => void = ignore;
  private stage = 0;
  /** That of the function at work. */
  private keeper: Keeper | undefined;
  private sending = Promise.resolve();
  private since: number;
  /** Since when the time of the stage at work is not in its tally, if that is timed. */
  private stageSince: number | undefined;

  constructor(
    private readonly stages: readonly Stage[],
    private readonly head: RunsHead,
    private readonly setting: Setting,
    private readonly clock: Clock,
    private readonly sink: RunSink,
  ) {
    this.tallies = stages.map(() => [0, 0, 0]);
    this.args = stages.map(({ args }) => argsForEachRun(args));
    this.since = clock.now();
    this.limit = head.runs;
  }

  /** The run under way is finished, and the rest are handed back. */
  stop(): void {
    this.isStopped = true;
  }

  /** Fails the run that is being waited for, and goes on with the next. */
  giveUp(failure: Failure): void {
    this.failRun(failure);
  }

  async run(input: Flow): Promise<void> {
    const { clock, setting } = this;
    const inputs = new RunInputs();
    let callOff: (() => void) | undefined;
    let isKnownToWait: (() => boolean) | undefined;
    try {
      for (let more; (more = await nextLoad(input));) inputs.add(more);
      for (let turn = ThreadTurn.onInput(setting), pause; (pause = turn.pause());) await pause;
      setting.scope.throwIfCancelled();
      const deadline = (this.since = clock.now()) + PATIENCE_MS;
      while (this.begun < this.limit && !this.isStopped) {
        this.stage = 0;
        try {
          this.begun++;
          const item = inputs.next();
          this.results.bytesIn += item?.roughSize ?? 0;
          const pending = this.pass(item);
          if (pending !== undefined) {
            isKnownToWait ??= watchIdleness(this.stages[0]!.cap, clock);
            callOff ??= clock.after(PATIENCE_MS, () => {
              callOff = undefined;
              this.report({ ...this.handBack(), waiting: true });
            });
            await this.unlessGivenUp(pending);
            setting.scope.throwIfCancelled();
          }
        } catch (thrown) {
          this.keeper?.discard();
          this.keeper = undefined;
          setting.scope.throwIfCancelled();
          const form = this.stages[this.stage]?.cap.input?.form;
          this.report({ failure: this.failure(failureOfCall(thrown, form)) });
          this.stageSince = undefined;
          await this.sending;
          setting.flush();
        }
        if (this.results.weight > REPORT_WEIGHT) this.report({});
        if (this.reported > MOST_WEIGHT && !this.head.inOrder) break;
        if (clock.now() > deadline) {
          if (!this.head.inOrder) break;
          if (clock.now() > this.since + PATIENCE_MS) this.report({});
          for (let turn = ThreadTurn.next(setting), pause; (pause = turn.pause());) await pause;
          setting.scope.throwIfCancelled();
        }
      }
      callOff?.();
      this.report({ ...this.handBack(), waiting: isKnownToWait?.() || undefined });
      await this.sending;
      this.sink.end();
    } finally {
      callOff?.();
      inputs.release();
      this.results.discard();
    }
  }

  private unlessGivenUp(run: Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.failRun = reject;
      run.then(resolve, reject);
    });
  }

  /** Takes a value through the stages that are left. It waits only if a function does. */
  private pass(first: Whole | undefined): Promise<void> | undefined {
    let value = first;
    const timed = this.head.runs <= ALL_TIMED_UP_TO || this.begun % TIMED_EVERY === 1;
    for (let stage; value !== undefined && (stage = this.stages[this.stage]);) {
      const input = value as Item;
      if (timed) this.stageSince = this.clock.now();
      const output = stage.cap.outputs[0];
      const keeper = (this.keeper = output && new Keeper(output, this.setting.folder));
      const call = new ActiveCall(this.setting, keeper ? [keeper] : [], input, this.stage);
      const pending = invoke(stage.cap, input, this.args[this.stage]!(), call);
      if (pending !== undefined) return this.passOnAfter(pending, keeper);
      value = this.result(keeper);
    }
    this.results.add(value);
  }

  private async passOnAfter(stage: Promise<void>, keeper: Keeper | undefined): Promise<void> {
    await stage;
    await this.pass(this.result(keeper));
  }

  private result(keeper: Keeper | undefined): Whole | undefined {
    const value = keeper?.value();
    this.keeper = undefined;
    this.timeStage();
    this.stageSince = undefined;
    const tally = this.tallies[this.stage++] ?? [0, 0, 0];
    tally[1] += value instanceof Item ? 1 : (value?.length ?? 0);
    tally[2] += keeper?.bytes ?? 0;
    return value;
  }

  private timeStage(): void {
    const tally = this.tallies[this.stage];
    if (this.stageSince === undefined || tally === undefined) return;
    const now = this.clock.now();
    tally[0] += now - this.stageSince;
    this.stageSince = now;
  }

  private failure(failure: Failure): RunsReport['failure'] {
    return { ...failureMeta(failure), stage: this.stage };
  }

  private handBack(): Partial<RunsReport> {
    if (this.begun >= this.limit || (this.head.inOrder && !this.isStopped)) return {};
    return { handedBack: (this.limit = this.begun) };
  }

  private report(news: Partial<RunsReport>): void {
    const { results } = this;
    const { done, counts, bytesIn } = results;
    this.reported += results.weight;
    this.results = new RunResults();
    const report: RunsReport = { done, counts, bytesIn, stages: this.takeTallies(), ...news };
    this.sending = this.sending.then(() => results.send(report, this.sink));
    this.sending.catch(ignore);
  }

  /** The time since the last report, shared out as the samples suggest. */
  private takeTallies(): RunsReport['stages'] {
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
