import { Scope, UNWANTED } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import { isPure } from '../../caps/cap.js';
import { Failure, toFailure } from '../../events/failure.js';
import { chainsIn } from '../../plan/execution.js';
import { ownSteps } from '../../plan/layout/liveness.js';
import { nodeOfSlot } from '../../plan/layout/scope-tree.js';
import { capTargets } from '../../plan/machine.js';
import type { ChainUnit, MapUnit } from '../../plan/plan.js';
import { Batch } from '../batch.js';
import { RunContext } from '../context.js';
import { PendingRows } from '../pending-rows.js';
import { isTolerable } from '../policies.js';
import { runResult } from '../run-result.js';
import { Batcher } from './batcher.js';
import { Collector } from './collector.js';
import { joinedPasses, type Pass, passOver } from './pass.js';
import { ReorderBuffer } from './reorder-buffer.js';
import { Rows } from './rows.js';
import { SlowStart } from './slow-start.js';
import { largestBatch } from './window.js';
import type { ZipSource } from './zip.js';

type Start = (batch: Batch) => void;

/** Takes these rows of the scope outside through a map. It never rejects: a failure is its outer row's. */
export async function runMap(
  unit: MapUnit,
  outer: Batch,
  outerRows: readonly number[],
  start: Start,
): Promise<void> {
  const { passes, left } = joinedPasses(
    unit,
    outer,
    outerRows,
    outerRows.length > 1 ? batchSizeOf(unit, outer.context) : 1,
  );
  for (const row of left) {
    const sources = outer.isAlive(row) ? sourcesOf(unit, outer, row) : undefined;
    if (sources) passes.push(passOver(sources, row));
    else leaveAbsent(unit, outer, [row]);
  }
  await Promise.all(passes.map((pass) => new MapRunner(unit, outer, pass, start).run()));
}

/** The sequences that the map iterates. If one is absent, the map is skipped. */
function sourcesOf(unit: MapUnit, outer: Batch, row: number): ZipSource[][] | undefined {
  const groups = unit.sources.map((group) =>
    group.map((read) => ({ node: read.node, value: outer.valueOf(read, row) })),
  );
  const absent = groups.flat().flatMap(({ node, value }) => (value ? [] : [node]));
  if (absent.length === 0) return groups as ZipSource[][];
  if (unit.sources.flat().some((read) => outer.lacksForFailure(read, row)))
    outer.noteFailure(
      unit.exports.map(({ slot }) => slot),
      row,
    );
  for (const step of unit.steps) outer.context.skip(step, absent, outer.whereIs(row));
  for (const { output } of unit.results) outer.context.notProduced(output);
}

function leaveAbsent(unit: MapUnit, outer: Batch, rows: readonly number[]): void {
  if (outer.scope.reason) return;
  for (const { slot } of unit.exports) outer.cell(slot).set(rows);
  outer.leave(rows);
}

const chainsByMap = new WeakMap<MapUnit, readonly ChainUnit[]>();

function batchSizeOf(unit: MapUnit, { runtime, plan }: RunContext): number {
  if (!chainsByMap.has(unit))
    chainsByMap.set(
      unit,
      chainsIn(unit).map(([chain]) => chain),
    );
  const wanted = (size: number, chain: ChainUnit): number =>
    Math.min(size, runtime.batchSize(chain, plan));
  return chainsByMap.get(unit)!.reduce(wanted, largestBatch(unit.steps.length));
}

/** One pass of a map: takes rows in while its window has room, and collects them in order. */
class MapRunner {
  private readonly context: RunContext;
  private readonly scope: Scope;
  private readonly collectors: readonly Collector[];
  /** How many of the outer rows have left the map. */
  private left = 0;
  private begun = 0;
  /** By outer row. */
  private readonly drops = new Map<number, { count: number; readonly first: Failure }>();

  constructor(
    private readonly unit: MapUnit,
    private readonly outer: Batch,
    private readonly pass: Pass,
    private readonly start: Start,
  ) {
    this.context = outer.context;
    this.scope = new Scope(outer.scope);
    this.collectors = unit.exports.map(
      (each) => new Collector(each, outer, pass, () => this.endIfUnwanted()),
    );
  }

  async run(): Promise<void> {
    const { scope, unit, outer, pass, collectors } = this;
    const { budget } = this.context;
    const batches = new ReorderBuffer(collectors, unit, budget, scope);
    scope.onCancel(() => budget.changed.notify());
    scope.spawn(this.takeIn(batches).catch((thrown) => this.fail(thrown)));
    scope.spawn(batches.collect(() => this.leaveFinished()).catch((thrown) => this.fail(thrown)));
    try {
      await scope.join().catch((thrown) => {
        if (thrown !== UNWANTED || outer.scope.reason) throw thrown;
      });
      const [drops] = this.drops.values();
      if (pass.ends[0] === Infinity && drops?.count === this.begun)
        throw everyRowFailed(drops.first);
      for (const collector of collectors) collector.end();
    } catch (thrown) {
      for (const row of pass.outerRows.slice(this.left)) outer.fail(row, toFailure(thrown));
    } finally {
      for (const collector of collectors) collector.discard();
      batches.dispose();
      pass.reader.close();
    }
    leaveAbsent(unit, outer, pass.outerRows.slice(this.left));
  }

  private async takeIn(batches: ReorderBuffer): Promise<void> {
    const { scope, context, outer, unit, pass } = this;
    const length = await pass.reader.length();
    context.expect(unit, length);
    const share = length ? (outer.share * pass.outerRows.length) / length : 0;
    const arePure = unit.steps.every(({ cap }) => isPure(cap));
    const start = new SlowStart(context.runtime.clock, scope, () => this.admitted(), arePure);
    const batcher = new Batcher(pass.reader, context.runtime.clock, scope);
    let finished = Promise.resolve();
    let count = 0;
    try {
      while (batcher.left > 0 || (await batcher.refill())) {
        const pause = this.pause(batches);
        if (pause !== undefined) await scope.race(pause);
        while (!context.budget.admits(batches.occupied, unit.body.depth) && !scope.reason) {
          await context.budget.changed.wait();
        }
        const filling = batcher.fillUp(batchSizeOf(unit, context), finished);
        if (filling !== undefined) await filling;
        scope.throwIfCancelled();
        const items = batcher.take(batchSizeOf(unit, context));
        count += items.size;
        finished = this.begin(items, share, batches);
        const trial = start.after(items.size, batcher.left, finished);
        if (trial !== undefined) await trial;
      }
    } finally {
      batcher.close();
    }
    if (outer.mapContext === undefined) context.ledger.exhaust(ownSteps(unit), count);
    batches.endInput();
  }

  /** What the next row must wait for, besides room in the window. */
  private pause({ occupied }: ReorderBuffer): Promise<unknown> | undefined {
    const { options } = this.context;
    const backlog = options.eventBacklog?.();
    if (!options.expectsUpdates || occupied === 0) return backlog;
    return Promise.all([backlog, this.admitted()]);
  }

  private async admitted(): Promise<void> {
    const { runtime, meters } = this.context;
    // The last row that began needs a turn of the event loop to reach its queue.
    await new Promise<void>((resolve) => runtime.clock.soon(resolve));
    await Promise.all(this.unit.steps.map((step) => meters.of(step).admitted()));
  }

  private begin(items: Rows, share: number, batches: ReorderBuffer): Promise<void> {
    const { context, scope, outer } = this;
    const onFailure = this.rowFailed.bind(this);
    const batch = new Batch(context, this.unit.body, { outer, items, share, scope, onFailure });
    if (context.plan.mapFailure === 'DropItem') for (const gap of items.gaps()) batch.lost.add(gap);
    this.begun += items.size - batch.lost.size;
    const { observer } = context.options;
    for (const row of observer ? batch.rows.filter((each) => batch.isAlive(each)) : []) {
      observer!.began(this.unit, {
        id: batch.idOf(row),
        outer: outer.idOf(items.outerRowOf(row)),
        place: items.placeOf(row),
        items: this.unit.sources
          .flat()
          .map(({ node, slot }) => [node, nodeOfSlot(slot), items.of(node).placeAt(row)]),
      });
    }
    return batches.add(batch, () => this.work(batch));
  }

  private async work(batch: Batch): Promise<void> {
    this.start(batch);
    const settled = batch.scope.settle();
    const isAwaited =
      this.unit.results.length > 0 || this.context.options.onFileEnd?.has(this.unit);
    const written = isAwaited ? this.deliverResults(batch, settled) : undefined;
    written?.catch(ignore);
    await settled;
    const passed = (row: number): boolean => batch.hasEnded(row) && batch.isAlive(row);
    this.context.outcomeOf(this.unit).completed += this.scope.reason
      ? batch.rows.filter(passed).length
      : batch.size - batch.lost.size;
    await written;
    this.scope.throwIfCancelled();
  }

  /**
   * Delivers each row's results as soon as it has ended, without waiting for the rest of its batch.
   */
  private async deliverResults(batch: Batch, settled: Promise<unknown>): Promise<void> {
    const pending = new PendingRows(batch.rows, false);
    let isSettled = false;
    settled.then(() => {
      isSettled = true;
      batch.rowsEnded.notify();
    }, ignore);
    const onFileEnd = this.context.options.onFileEnd?.get(this.unit);
    const end = (row: number, hasSucceeded: boolean): void => {
      const file = onFileEnd && batch.fileOf(row);
      if (file) onFileEnd(file, hasSucceeded);
    };
    while (pending.size > 0) {
      const rows = pending.take((row) => batch.hasEnded(row));
      if (rows.length === 0 && isSettled)
        return pending.takeAll().forEach((row) => end(row, false));
      if (rows.length === 0) await batch.rowsEnded.wait();
      for (const row of rows) {
        for (const result of this.unit.results)
          if (batch.isAlive(row)) await runResult(result, batch, row);
        end(row, batch.isAlive(row));
      }
    }
  }

  /** Lets an outer row go on as soon as it has all its sequences, without waiting for the others. */
  private leaveFinished(): void {
    const finished = Math.min(...this.collectors.map((each) => each.finished));
    if (finished > this.left)
      this.outer.leave(this.pass.outerRows.slice(this.left, (this.left = finished)));
  }

  private rowFailed(batch: Batch, row: number, failure: Failure): void {
    const { context, outer, pass } = this;
    if (context.plan.mapFailure === 'Fail' || !isTolerable(failure))
      return context.scope.fail(failure);
    const outerRow = batch.mapContext!.items.outerRowOf(row);
    const isAlone = pass.ends[0] === Infinity;
    if (batch.passedOn.has(row) || batch.hasEnded(row)) {
      return isAlone
        ? this.fail(tooLateToDrop(failure))
        : outer.fail(outerRow, tooLateToDrop(failure));
    }
    const drops = this.drops.get(outerRow) ?? { count: 0, first: failure };
    this.drops.set(outerRow, drops);
    drops.count++;
    context.drop(this.unit, batch.addressOf(row), failure, batch.whereIs(row));
    const at = pass.outerRows.indexOf(outerRow);
    if (drops.count === pass.ends[at]! - (pass.ends[at - 1] ?? 0))
      outer.fail(outerRow, everyRowFailed(drops.first));
  }

  private fail(thrown: unknown): void {
    if (this.scope.reason !== undefined) return;
    const failure = toFailure(thrown);
    const step = failure.kind === 'ZipLengthMismatch' ? this.unit.steps[0]?.name : failure.step;
    for (const row of this.pass.outerRows.slice(this.left))
      this.outer.fail(row, failure.with({ step }));
    this.scope.fail(failure);
  }

  /** A step whose work nothing reads is there for its effects, and keeps the map going. So does one that another starts after. */
  private endIfUnwanted(): void {
    const { results, steps } = this.unit;
    const hasEffects = results.length > 0 || steps.some((step) => capTargets(step).length === 0);
    const isAwaited = this.context.plan.machine.steps.some(({ after }) =>
      after.some((step) => steps.includes(step)),
    );
    if (
      hasEffects ||
      isAwaited ||
      this.pass.ends[0] !== Infinity ||
      this.collectors.some(({ wanted }) => wanted)
    )
      return;
    this.scope.cancel(UNWANTED);
  }
}

function tooLateToDrop(failure: Failure): Failure {
  const why = 'the item cannot be dropped: some of its results have been passed on already';
  return failure.with({ context: [...failure.context, why] });
}

function everyRowFailed(first: Failure): Failure {
  return first.with({ context: [...first.context, 'every item failed; this was the first'] });
}
