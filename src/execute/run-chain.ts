import { type Failure, isExhaustion } from '../events/failure.js';
import type { Step, Target } from '../plan/machine.js';
import type { ChainUnit } from '../plan/plan.js';
import { isCancellation } from '../stream/scope.js';
import type { Batch } from './batch.js';
import { isDeath } from './cartridge-runtime.js';
import type { Cell } from './cell.js';
import type { Column } from './column.js';
import { keyStateLost, lineOf } from './emitter.js';
import type { FeedTicket } from './feed-control.js';
import { NodeWriter } from './node-writer.js';
import { RunsWithInputs } from './runs-with-inputs.js';
import { type ChainCall, type ChainRun, type ChainRuns, RunFailure } from './runtime.js';
import { StepInputs } from './step-inputs.js';
import { MAX_HOLD_SECONDS, type StepMeter } from './step-meter.js';
import type { Turn } from './turnstile.js';

const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 10_000;

/** What `on_error=absent` and `--keep-going` may pass over. */
export function isTolerable(failure: Failure): boolean {
  if (failure.kind === 'KeyStateLost') return false;
  return !isCancellation(failure) && failure.class !== 'user' && !isExhaustion(failure);
}

/** Takes runs of a batch through one chain: skipping, retrying and tolerating as its steps say. */
export class ChainRunner {
  private readonly steps: readonly Step[];
  private readonly meters: readonly StepMeter[];
  private readonly targets: readonly Target[];
  /** For each target, unless it went to its readers as it came. */
  private readonly cells: (Cell | undefined)[];
  private readonly fractions: number[];

  constructor(
    private readonly chain: ChainUnit,
    private readonly batch: Batch,
    private readonly part: readonly number[],
    private readonly feed: FeedTicket | undefined,
  ) {
    this.steps = chain.steps.map(({ step }) => step);
    this.meters = this.steps.map((step) => batch.context.meters.of(step));
    this.targets = this.steps.at(-1)?.targets ?? [];
    this.cells = this.targets.map(({ node }) => batch.cell(node));
    this.fractions = this.steps.map(() => 0);
  }

  async run(): Promise<void> {
    const { batch, steps } = this;
    const { ledger } = batch.context;
    const snapshots = ledger.dispatch(steps, this.part.length);
    if (batch.placing === undefined) ledger.exhaust(steps);
    const inputs = this.chain.steps.map((step, at) => new StepInputs(step, batch, snapshots[at]));
    const [head, ...rest] = inputs as [StepInputs, ...StepInputs[]];
    const packed = head.packedMain(this.part);
    const indices = packed ? this.part : this.passOverAbsent(head);
    const runs = new RunsWithInputs(indices, [head, ...rest], packed);
    const only = indices.length === 1 ? runs.get(indices[0]!) : undefined;
    // In a map it holds its producer back only once it is admitted: the run that has its slot may
    // be waiting for the producer's.
    const main = batch.placing === undefined ? only?.main : undefined;
    if (main && 'holdBack' in main) main.holdBack?.(true);
    for (const meter of this.meters) {
      meter.arrive(indices.length);
      if (indices.length > 0) meter.count('started', indices.length);
    }
    const turn = this.turnBehindRetries(only);
    try {
      if (turn?.due) await batch.scope.race(turn.due);
      await this.attempt(runs);
      batch.scope.throwIfCancelled();
    } finally {
      turn?.pass();
      for (const meter of this.meters) meter.arrive(-indices.length);
      for (const each of inputs) each.release();
    }
    steps.forEach((_, position) => this.progress(position, 1));
  }

  /** While a run waits to be tried again, its worker is free, but not for items of the same key. */
  private turnBehindRetries(run: ChainRun | undefined): Turn | undefined {
    const [{ step, farm }] = this.chain.steps;
    if (run === undefined || farm?.key === undefined || step.policy.retry === 0) return undefined;
    return this.batch.context.turnstile.take(this.chain, lineOf(run.main, farm.key));
  }

  /** Answers with the runs that are left to make. */
  private passOverAbsent(head: StepInputs): number[] {
    const { batch } = this;
    return this.part.filter((run) => {
      const absent = batch.isAlive(run) ? head.absent(run) : undefined;
      if (absent) this.skip(run, absent);
      if (!absent && batch.isAlive(run)) return true;
      this.deliver([run]);
      return false;
    });
  }

  private skip(run: number, absent: readonly string[]): void {
    const { batch, steps } = this;
    steps.forEach((step, at) => {
      const before = steps[at - 1]?.targets.map(({ node }) => node);
      batch.context.skip(step, before ?? absent, batch.whereIs(run));
    });
  }

  private async attempt(first: ChainRuns): Promise<void> {
    const { scope, context } = this.batch;
    const { clock } = context.runtime;
    for (let runs = first, attempt = 1; runs.indices.length > 0; attempt++) {
      const again: number[] = [];
      const call = this.callFor(runs, (ended, outcome) => {
        if (!(outcome instanceof RunFailure)) return this.deliver(ended, outcome);
        for (const run of ended) {
          if (this.failed(run, outcome, attempt)) again.push(run);
          else this.deliver([run]);
        }
      });
      await context.runtime.runChain(call);
      if (again.length === 0) return;
      runs = runs.only(again);
      const ceiling = Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), LONGEST_BACKOFF_MS);
      await scope.sleep(clock, Math.floor(clock.random() * (ceiling + 1)));
    }
  }

  private deliver(runs: readonly number[], outputs: readonly Column[] = []): void {
    const { cells } = this;
    for (let at = 0; at < cells.length; at++) cells[at]?.set(runs, outputs[at]);
    this.batch.leave(runs);
  }

  /** Answers whether to try again. */
  private failed(run: number, { failure: cause, position }: RunFailure, attempt: number): boolean {
    const { batch } = this;
    if (batch.scope.reason !== undefined) return false;
    const meter = this.meters[position] as StepMeter;
    const { retry, onError } = meter.step.policy;
    const isFinal = this.isKeyed && (isDeath(cause) || cause.kind === 'KeyStateLost');
    const known =
      isFinal && isDeath(cause)
        ? keyStateLost(cause).with({ shared: cause.shared })
        : this.explained(cause);
    let failure = batch.locate(run, known.with({ step: meter.step.name }));
    const waitsTooLong = attempt <= retry && (failure.retryAfter ?? 0) > MAX_HOLD_SECONDS;
    if (waitsTooLong) {
      const why = `it is not retried: the wait of ${failure.retryAfter} s is over the limit of ${MAX_HOLD_SECONDS} s`;
      failure = failure.with({ context: [...failure.context, why] });
    }
    const about = { ...meter.identity, ...batch.whereIs(run), failure };
    meter.keep(failure);
    if (attempt <= retry && failure.retryable && !isCancellation(failure) && !waitsTooLong && !isFinal) {
      meter.count('retried');
      batch.context.emit({ type: 'retried', attempt, ...about });
      return true;
    }
    meter.count('failed');
    this.feed?.end(failure);
    if (onError === 'absent' && isTolerable(failure)) {
      batch.context.tolerated = true;
      batch.context.emit({ type: 'tolerated', ...about });
    } else {
      batch.context.culprits.set(failure, meter);
      batch.fail(run, failure);
    }
    return false;
  }

  private explained(failure: Failure): Failure {
    if (!failure.shared || this.batch.placing === undefined) return failure;
    const context = [...failure.context, 'it had several items in hand; any may be at fault'];
    const wouldIsolate = !this.streams && !this.isolatesDeaths;
    const hint = wouldIsolate ? '--keep-going tries each by itself, and names it' : undefined;
    return failure.with({ context, hint: failure.hint ?? hint });
  }

  private isLive({ node }: Target): boolean {
    return this.batch.cell(node).readers.some(({ live }) => live);
  }

  private get streams(): boolean {
    return (
      this.targets.some((each) => this.isLive(each)) || this.chain.needs.some(({ live }) => live)
    );
  }

  private get isKeyed(): boolean {
    return this.chain.steps[0].farm?.key !== undefined;
  }

  private get isolatesDeaths(): boolean {
    return (
      !this.streams && !this.isKeyed && !!this.batch.placing && this.batch.context.toleratesFailures
    );
  }

  private callFor(runs: ChainRuns, settle: ChainCall['settle']): ChainCall {
    const { batch, chain, meters, feed, streams } = this;
    return {
      chain,
      nodes: batch.context.plan.machine.nodes,
      ledger: batch.context.ledger,
      runs,
      meters,
      feed,
      settle,
      isLive: streams,
      mayStarve: this.batch.placing === undefined && this.batch.context.feeds.count > 0,
      isolatesDeaths: this.isolatesDeaths,
      scope: batch.scope,
      runScope: batch.context.scope,
      addressOf: ({ index }) => batch.addressOf(index),
      sourceOf: ({ index }) => batch.whereIs(index).source,
      progress: (position, fraction) => this.progress(position, fraction),
      liveReader: (target) => {
        if (!this.isLive(target)) return undefined;
        this.cells[this.targets.indexOf(target)] = undefined;
        return (flow) => new NodeWriter(batch, target.node, 0, flow.isSequence).pump(flow);
      },
    };
  }

  private progress(position: number, fraction: number): void {
    const gain = fraction - (this.fractions[position] ?? 1);
    if (gain <= 0) return;
    this.fractions[position] = fraction;
    this.meters[position]?.advance(gain * this.batch.share * this.part.length);
  }
}
