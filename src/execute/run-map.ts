import { type Failure, toFailure } from '../events/failure.js';
import { ownSteps } from '../plan/layout/liveness.js';
import type { ChainUnit, MapUnit } from '../plan/plan.js';
import { Scope, UNWANTED } from '../stream/scope.js';
import { Batch } from './batch.js';
import { Collector } from './collector.js';
import type { RunContext } from './context.js';
import { Intake } from './intake.js';
import { OpenBatches } from './open-batches.js';
import type { Rows } from './rows.js';
import { isTolerable } from './run-chain.js';
import { runResult } from './run-result.js';
import { SlowStart } from './slow-start.js';
import { batchedChains, largestBatch } from './window.js';
import { Zip, type ZipSource } from './zip.js';

/** One pass of a map: takes rows in while its window has room, and collects them in order. */
export class MapRunner {
  private readonly context: RunContext;
  private readonly scope: Scope;
  private collectors: Collector[] = [];
  private readonly batchedChains: readonly ChainUnit[] | undefined;
  private runs = 0;
  private dropped = 0;
  private firstDropped: Failure | undefined;

  constructor(
    private readonly unit: MapUnit,
    private readonly outer: Batch,
    private readonly outerRun: number,
    private readonly start: (batch: Batch) => void,
  ) {
    this.context = outer.context;
    this.scope = new Scope(outer.scope);
    this.batchedChains = batchedChains(unit);
  }

  /** Never rejects: a failure is its outer run's. */
  async run(): Promise<void> {
    const { unit, outer, outerRun } = this;
    const sources = outer.isAlive(outerRun) ? this.sources() : undefined;
    try {
      if (sources !== undefined) return await this.iterate(new Zip(sources));
    } catch (thrown) {
      outer.fail(outerRun, toFailure(thrown));
    } finally {
      this.scope.close();
    }
    if (outer.scope.reason) return;
    for (const { slot } of unit.exports) outer.cell(slot).set([outerRun]);
  }

  /** With one of them absent, so is all that the map would make. */
  private sources(): ZipSource[][] | undefined {
    const { unit, outer, outerRun, context } = this;
    const groups = unit.sources.map((group) =>
      group.map((read) => ({ node: read.node, value: outer.reader(read)(outerRun) })),
    );
    const absent = groups.flat().flatMap(({ node, value }) => (value ? [] : [node]));
    if (absent.length === 0) return groups as ZipSource[][];
    for (const step of unit.steps) context.skip(step, absent, outer.whereIs(outerRun));
    for (const { output } of unit.results) context.notProduced(output);
  }

  private async iterate(zip: Zip): Promise<void> {
    const { scope, unit, context } = this;
    this.collectors = unit.exports.map((each) => new Collector(each, this.outer, this.outerRun));
    for (const { writer } of this.collectors) writer.onUnwanted = this.endIfUnwanted.bind(this);
    const batches = new OpenBatches(this.collectors, unit, context.budget, scope);
    scope.onCancel(() => context.budget.changed.notify());
    scope.spawn(this.takeIn(zip, batches).catch((thrown) => this.fail(thrown)));
    scope.spawn(batches.collect(zip).catch((thrown) => this.fail(thrown)));
    try {
      await scope.join().catch((thrown) => {
        if (thrown !== UNWANTED || this.outer.scope.reason) throw thrown;
      });
      if (this.firstDropped && this.dropped === this.runs) throw everyRunFailed(this.firstDropped);
      for (const { writer } of this.collectors) writer.end();
    } finally {
      for (const { writer } of this.collectors) writer.discard();
      batches.dispose();
      zip.close();
    }
  }

  private async takeIn(zip: Zip, batches: OpenBatches): Promise<void> {
    const { scope, context, outer, unit } = this;
    const length = await zip.length();
    context.expect(unit, length);
    const share = length ? outer.share / length : 0;
    const start =
      this.batchedChains && new SlowStart(context.runtime.clock, scope, () => this.admitted());
    const intake = new Intake(zip, context.runtime.clock, scope);
    let finished = Promise.resolve();
    let count = 0;
    try {
      while (intake.left > 0 || (await intake.refill())) {
        const pause = this.pause(batches);
        if (pause !== undefined) await scope.race(pause);
        while (!context.budget.admits(batches.occupied, unit.body.depth) && !scope.reason) {
          await context.budget.changed.wait();
        }
        const filling = intake.fillUp(this.batchSize(), finished);
        if (filling !== undefined) await filling;
        scope.throwIfCancelled();
        const rows = intake.take(this.batchSize());
        count += rows.size;
        finished = this.begin(rows, share, batches);
        const trial = start?.after(rows.size, intake.left, finished);
        if (trial !== undefined) await trial;
      }
    } finally {
      intake.close();
    }
    if (outer.placing === undefined) context.ledger.exhaust(ownSteps(unit), count);
    batches.endIntake();
  }

  /** What the next run must wait for, besides room in the window. */
  private pause({ occupied }: OpenBatches): Promise<unknown> | undefined {
    const { options } = this.context;
    const backlog = options.eventBacklog?.();
    if (!options.expectsUpdates || occupied === 0) return backlog;
    return Promise.all([backlog, this.admitted()]);
  }

  private async admitted(): Promise<void> {
    const { runtime, meters } = this.context;
    // The run begun last needs a turn to reach its queue.
    await new Promise<void>((resolve) => runtime.clock.soon(resolve));
    await Promise.all(this.unit.steps.map((step) => meters.of(step).admitted()));
  }

  private batchSize(): number {
    const { runtime } = this.context;
    const sizes = this.batchedChains?.map((chain) => runtime.batchSize(chain));
    return sizes ? Math.min(largestBatch(this.unit.steps.length), ...sizes) : 1;
  }

  private begin(rows: Rows, share: number, batches: OpenBatches): Promise<void> {
    const { context, scope, outer, outerRun } = this;
    const batch = new Batch(context, this.unit.body, {
      outer,
      outerRun,
      rows,
      share,
      scope,
      onFailure: this.runFailed.bind(this),
    });
    if (context.plan.mapFailure === 'DropItem') for (const gap of rows.gaps()) batch.lost.add(gap);
    this.runs += rows.size - batch.lost.size;
    return batches.add(batch, rows, () => this.work(batch));
  }

  private async work(batch: Batch): Promise<void> {
    this.start(batch);
    await batch.scope.settle();
    const passed = (run: number): boolean => batch.hasEnded(run) && batch.isAlive(run);
    this.context.outcomeOf(this.unit).completed += this.scope.reason
      ? batch.runs.filter(passed).length
      : batch.size - batch.lost.size;
    this.scope.throwIfCancelled();
    for (const result of this.unit.results) {
      for (const run of batch.runs) if (batch.isAlive(run)) await runResult(result, batch, run);
    }
  }

  private runFailed(batch: Batch, run: number, failure: Failure): void {
    const { context } = this;
    if (context.plan.mapFailure === 'Fail' || !isTolerable(failure)) {
      return context.scope.fail(failure);
    }
    if (batch.isPassedOn || batch.hasEnded(run)) return this.fail(tooLateToDrop(failure));
    this.dropped++;
    this.firstDropped ??= failure;
    context.drop(this.unit, batch.addressOf(run), failure, batch.whereIs(run));
  }

  private fail(thrown: unknown): void {
    if (this.scope.reason !== undefined) return;
    const failure = toFailure(thrown);
    const step = failure.kind === 'ZipLengthMismatch' ? this.unit.steps[0]?.name : failure.step;
    this.outer.fail(this.outerRun, failure.with({ step }));
    this.scope.fail(failure);
  }

  /** A step whose work nothing reads is there for its effects, and keeps the map going. */
  private endIfUnwanted(): void {
    const { results, steps } = this.unit;
    const hasEffects = results.length > 0 || steps.some(({ targets }) => targets.length === 0);
    if (hasEffects || this.collectors.some(({ writer }) => writer.wanted)) return;
    this.scope.cancel(UNWANTED);
  }
}

function tooLateToDrop(failure: Failure): Failure {
  const why = 'the item cannot be dropped: some of its results have been passed on already';
  return failure.with({ context: [...failure.context, why] });
}

function everyRunFailed(first: Failure): Failure {
  return first.with({ context: [...first.context, 'every item failed; this was the first'] });
}
