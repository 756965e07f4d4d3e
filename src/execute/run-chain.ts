import { opensFiles } from '../caps/cap.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { isErrorTarget, nodesMadeBy, type Step } from '../plan/machine.js';
import { carriesFeed } from '../plan/layout/liveness.js';
import type { ChainUnit } from '../plan/plan.js';
import { Column } from '../values/column.js';
import type { ItemStream } from '../values/item-stream.js';
import { Item, type Source } from '../values/item.js';
import { sourceRestorer } from '../values/source-marks.js';
import { changed, Sequence } from '../values/value.js';
import { Batch } from './batch.js';
import { errorRecord } from './error-record.js';
import { FeedTicket } from './feed-control.js';
import { NodeWriter } from './node-writer.js';
import { Policies } from './policies.js';
import type { ChainCall, ChainInputs } from './runtime.js';
import { sourceAt } from './sources.js';
import { StepInputs } from './step-inputs.js';
import { StepMeter } from './step-meter.js';

/**
 * Takes rows of a batch through one chain: gives the runtime their inputs, and the batch what comes
 * of them.
 */
export class ChainRunner {
  private readonly steps: readonly Step[];
  private readonly meters: readonly StepMeter[];
  private readonly fractions: number[];
  private delivered = 0;

  constructor(
    private readonly chain: ChainUnit,
    private readonly batch: Batch,
    private readonly rows: readonly number[],
    private readonly feed: FeedTicket | undefined,
  ) {
    this.steps = chain.steps.map(({ step }) => step);
    this.meters = this.steps.map((step) => batch.context.meters.of(step));
    this.fractions = this.steps.map(() => 0);
  }

  async run(): Promise<void> {
    const { batch, steps } = this;
    const { ledger, runtime } = batch.context;
    const inputs = new StepInputs(
      this.chain.steps,
      batch,
      ledger.dispatch(steps, this.rows.length),
    );
    if (batch.mapContext === undefined) ledger.exhaust(steps);
    const rows = inputs.passOverAbsent(this.rows, (absent) => this.deliver(absent));
    // Outside a map, the step holds its producer back from now on. In a map it must not until it is
    // admitted, since the row that has the step's slot may be waiting for that producer's slot.
    const main = batch.mapContext === undefined && rows.length > 0 ? inputs.of(0).main : undefined;
    if (main && 'holdBack' in main) main.holdBack?.(true);
    const { map } = this.chain;
    for (const meter of this.meters) meter.arrive(rows.length);
    // The calls of a fused map are counted as its cartridge reports them.
    if (rows.length > 0)
      for (const meter of this.meters.slice(0, map?.from)) meter.count('started', rows.length);
    try {
      if (rows.length > 0) await runtime.runChain(this.callFor(rows, inputs));
      batch.scope.throwIfCancelled();
      if (this.delivered !== this.rows.length) {
        const message = `${this.rows.length - this.delivered} items neither succeeded nor failed`;
        batch.context.scope.fail(
          new Failure({ kind: 'HostError', class: 'internal', message, step: steps[0]!.name }),
        );
      }
    } finally {
      for (const meter of this.meters) meter.arrive(-rows.length);
      inputs.release();
    }
    if (map) batch.context.outcomeOf(map.unit).completed = this.meters.at(-1)!.runs.done;
    steps.forEach((_, position) => this.progress(position, 1));
  }

  private deliver(
    rows: readonly number[],
    outputs: readonly Column[] = [],
    record?: () => Item,
  ): void {
    const { batch } = this;
    let at = 0;
    for (const target of this.steps.at(-1)!.targets) {
      const column = isErrorTarget(target) ? record && Column.of([record()]) : outputs[at++];
      batch.cell(target.node).set(rows, column);
    }
    this.delivered += rows.length;
    batch.leaveStep(this.steps.at(-1)!, rows);
  }

  /** The step has given paths, and its node gets the files themselves. */
  private open(
    rows: readonly number[],
    paths: Column,
    sourceOf: ChainCall['sourceOf'],
    fail: ChainCall['fail'],
  ): void {
    const { files, context } = this.batch;
    const { node } = this.steps[0]!.targets[0]!;
    if (!files.has(node)) files.set(node, []);
    const { openFile } = context.options;
    rows.forEach((row, at) => {
      try {
        if (openFile === undefined) throw usage('`open` needs the option `openFile`');
        const file = openFile((paths.values[at] as Item).bytes().toString(), sourceOf(row));
        files.get(node)![row] = file.source;
        this.deliver([row], [Column.of([file])]);
      } catch (thrown) {
        this.meters[0]!.count('done', -1);
        fail(row, toFailure(thrown), 0);
      }
    });
    paths.release();
  }

  private callFor(rows: readonly number[], inputs: ChainInputs): ChainCall {
    const { batch, chain, meters, feed } = this;
    const { context } = batch;
    const policies = new Policies(batch, feed);
    const [first, last] = [this.steps[0]!, this.steps.at(-1)!];
    const { sources } = context.plan;
    const origins = sources?.inputOrigins.get(first);
    const sourceOf = (row: number): Source | undefined => sourceAt(batch, origins, row);
    const restored = <T extends Sequence | ItemStream>(value: T): T =>
      sources?.passing.has(last) ? changed(value, sourceRestorer) : value;
    const restoredIn = (column: Column): Column =>
      Column.of(
        column.values.map((value) => (value instanceof Sequence ? restored(value) : value)),
      );
    const fail: ChainCall['fail'] = (row, failure, position) => {
      const wasGoing = batch.isAlive(row) && !batch.scope.reason;
      const delayMs = policies.apply(row, failure, meters[position]!);
      if (wasGoing && delayMs === undefined)
        context.options.observer?.failed(this.steps[position]!, batch.idOf(row), failure);
      if (delayMs !== undefined || batch.scope.reason) return delayMs;
      const record = (): Item =>
        errorRecord(failure, this.steps[position]!, context.plan.machine, {
          input: inputs.of(row).main,
          source: sourceOf(row)?.path ?? batch.whereIs(row).source,
        });
      if (last.targets.some(isErrorTarget)) batch.noteFailure(nodesMadeBy(last), row);
      this.deliver([row], [], batch.isAlive(row) ? record : undefined);
    };
    return {
      plan: context.plan,
      chain,
      ledger: context.ledger,
      rows,
      inputs,
      scope: batch.scope,
      runScope: context.scope,
      meters,
      feed,
      wasInputStopped: async () =>
        batch.mapContext === undefined &&
        carriesFeed(context.plan, first) &&
        (await context.feeds.wasStoppedJustNow()),
      mayStarve: batch.mapContext === undefined && context.feeds.count > 0,
      isolatesDeaths: context.toleratesFailures,
      noteReused: (reused) => batch.noteReused(last, reused),
      succeed: (ended, outputs) => {
        if (opensFiles(last.cap)) this.open(ended, outputs[0]!, sourceOf, fail);
        else this.deliver(ended, sources?.passing.has(last) ? outputs.map(restoredIn) : outputs);
      },
      fail,
      idOf: (row) => batch.idOf(row),
      whereIs: (row) => batch.whereIs(row),
      sourceOf,
      progress: (position, fraction) => this.progress(position, fraction),
      isLive: ({ node }) => batch.cell(node).readers.some(({ live }) => live),
      passOn: (row, { node }, stream, onUnwanted) =>
        new NodeWriter(batch, node, row, stream.isSequence).pump(restored(stream), { onUnwanted }),
    };
  }

  private progress(position: number, fraction: number): void {
    const gain = fraction - (this.fractions[position] ?? 1);
    if (gain <= 0) return;
    this.fractions[position] = fraction;
    this.meters[position]?.advance(gain * this.batch.share * this.rows.length);
  }
}
