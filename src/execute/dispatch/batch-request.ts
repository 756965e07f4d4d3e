import type { CapOutput } from '../../caps/cap.js';
import { Failure, toFailure } from '../../events/failure.js';
import type { FusedGroup } from '../../plan/execution.js';
import { capTargets, type Step } from '../../plan/machine.js';
import { Invocation, type InvocationObserver } from '../../relay/invocation.js';
import { ResponseStream } from '../../relay/response-stream.js';
import type { Lease } from '../../relay/lease.js';
import { times } from '../../values/arrays.js';
import { valueBuilder } from '../../values/builders.js';
import type { Clock } from '../../async/clock.js';
import { Column, NO_VALUE } from '../../values/column.js';
import type { ItemStream } from '../../values/item-stream.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Scope, UNWANTED } from '../../async/scope.js';
import type { WholeValue } from '../../values/value.js';
import { type LogEntry, readFailure } from '../../wire/frame-meta.js';
import {
  asBatch,
  BATCH_OUTPUT,
  type BatchReport,
  type RequestMeta,
} from '../../wire/extension-meta.js';
import { protocolError } from '../../wire/frame.js';
import type { ChainCall, RowInputs } from '../runtime.js';
import { filesByPath } from './input-files.js';
import { RequestMeter } from './request-meter.js';
import {
  amongFused,
  cancelWith,
  metaOf,
  type RequestRows,
  sendArguments,
  type Settlement,
} from './request.js';

/** Above this weight, the sequences of one report are spooled one by one instead of forming one column. */
const MAX_WEIGHT_IN_MEMORY = 1 << 21;

export interface BatchSettlement extends Settlement {
  /** The rows from this one on will not be made by this request. */
  handedBack(from: number): void;
  /** The function waits rather than computes. */
  waits(): void;
  /** The time that these rows took inside the cartridge, and what they gave. */
  measured(rows: number, ms: number, bytesOut: number): void;
}

interface BatchOptions {
  readonly call: ChainCall;
  readonly group: FusedGroup;
  readonly part: RequestRows;
  /** The arguments that all rows share. */
  readonly args: RowInputs['args'];
  readonly meta: RequestMeta;
  readonly clock: Clock;
}

/** One request for many rows of a fused group. `wire/extension-meta.ts` has the form. */
export class BatchRequest implements InvocationObserver {
  private readonly scope: Scope;
  private readonly meter: RequestMeter;
  private readonly invocation: Invocation;
  private readonly response: ItemStream;
  private readonly last: Step;
  /** The main input of each call. */
  private readonly input: Column;
  /** For the main output of a row that goes on as a stream. */
  private readonly stream: ResponseStream | undefined;
  private streamed: Promise<void> | undefined;
  private isUnwanted = false;
  private failure: Failure | undefined;
  /** The rows before this one have ended, and those from `limit` on were handed back. */
  private ended = 0;
  private limit: number;
  /** The stage that the next row is in, if the cartridge reports that. */
  private stage: number | undefined;
  private unread = ItemBatch.EMPTY;

  constructor(
    private readonly options: BatchOptions,
    private readonly lease: Lease,
    private readonly settlement: BatchSettlement,
  ) {
    const { call, group, part, clock } = options;
    this.scope = new Scope(call.scope);
    this.meter = new RequestMeter(call, group);
    this.last = call.meters[group.to - 1]!.step;
    this.limit = part.rows.length;
    const endsChain = group.to === call.meters.length;
    const mayStream = endsChain && this.last.targets.some((each) => call.isLive(each));
    const input =
      part.input ?? call.inputs.column(call.chain.steps[0].step.cap.mainArg!, part.rows);
    const { column, inputFiles } = filesByPath(input, lease, this.meter);
    this.input = column;
    const own = { calls: this.limit, mayStream, ...(inputFiles && { inputFiles }) };
    const meta = metaOf(call, group, part.rows, { ...options.meta, ...own })!;
    const cap = asBatch(this.last.cap);
    this.invocation = new Invocation(lease, this, clock, false, { cap, meta });
    if (this.limit === 1) this.invocation.request.rowId = call.idOf(part.rows[0]!);
    // A failure that holds the step back must be read before the lease goes to another request.
    this.invocation.keepsLease = true;
    this.response = this.invocation.output(BATCH_OUTPUT);
    this.stream = mayStream
      ? this.invocation.output(cap.mainOutput!, () => this.readerLeft())
      : undefined;
    cancelWith(this.scope, this.invocation, call, endsChain);
  }

  /** Resolves once each row has been settled or handed back. */
  async run(): Promise<void> {
    const { scope, settlement } = this;
    const { group } = this.options;
    scope.spawn(this.send().catch((thrown) => this.fail(thrown)));
    await this.read().catch((thrown) => this.fail(thrown));
    this.lease.release();
    await scope.settle();
    await this.streamed;
    scope.close();
    this.unread.release();
    this.response.close();
    this.stream?.close();
    this.meter.close(this.limit);
    const { failure, ended, limit, streamed } = this;
    if (failure && ended < limit) {
      const position = streamed ? group.to - 1 : group.from + (this.stage ?? 0);
      // A batch that reports each call shows which one was under way.
      const end = this.stage === undefined ? limit : ended + 1;
      const isExact = !!streamed || this.stage !== undefined || this.meter.stages === 1;
      const cause = isExact ? failure : amongFused(failure, this.last);
      settlement.failed(ended, end, { failure: cause, position, mayRerun: !streamed });
      if (end < limit) settlement.handedBack(end);
    } else if (streamed) {
      this.meter.passed(1);
      settlement.succeeded([ended], []);
    }
  }

  callsPeer(): void {
    this.meter.of(0).callsPeers = true;
  }

  started(): void {
    this.settlement.started?.();
  }

  turn(): void {}

  moved(): void {}

  log({ level, message, progress, stage = 0, call: at = 0 }: LogEntry): void {
    const { call, part } = this.options;
    if (progress === undefined)
      return this.meter.of(stage).log(level, message, call.whereIs(part.rows[at] ?? part.rows[0]!));
    const isWholeCall = part.rows.length === call.rows.length && this.meter.stages === 1;
    if (isWholeCall) this.meter.progress(0, (this.ended + progress) / part.rows.length);
  }

  fail(thrown: unknown): void {
    if (this.isUnwanted) return;
    this.failure ??= toFailure(thrown);
    this.scope.fail(thrown);
  }

  private async send(): Promise<void> {
    const { invocation } = this;
    const { call, group, part, args } = this.options;
    await sendArguments(invocation, args, group);
    for (const [at, arg] of group.from === 0 ? call.inputs.varying.entries() : []) {
      const column = part.varying?.[at] ?? call.inputs.column(arg, part.rows);
      await invocation.input.sendColumn(arg.label.toString(), column, { stage: 0, each: true });
    }
    await invocation.input.sendColumn(invocation.cap.urn.in.toString(), this.input);
    invocation.request.endInput();
  }

  private async read(): Promise<void> {
    const { settlement } = this;
    while (await this.fill()) {
      const report = (await this.take(1)).at(0)!.meta as BatchReport | undefined;
      if (report === undefined) throw protocolError('a batch gave more values than it announced');
      const { done, failures = [], handedBack } = report;
      const [from, count] = [this.ended, done + failures.length];
      const failed = new Set(failures.map(({ at }) => from + at));
      const all = times(count, (at) => from + at);
      const succeeded = failed.size === 0 ? all : all.filter((at) => !failed.has(at));
      if (from + count > this.limit || succeeded.length !== done)
        throw protocolError('a batch gave too many results');
      this.account(report);
      // If this throws, as when a disk is full, the rows have not ended and fail with the request.
      if (done > 0) settlement.succeeded(succeeded, await this.outputsOf(report));
      this.ended += count;
      this.stage = report.stage ?? (count > 0 ? undefined : this.stage);
      for (const each of failures) {
        const position = this.options.group.from + each.stage;
        settlement.failed(from + each.at, from + each.at + 1, {
          failure: readFailure(each),
          position,
        });
      }
      if (report.waiting) settlement.waits();
      if (handedBack !== undefined) settlement.handedBack((this.limit = handedBack));
      if (report.streams) this.passOn();
    }
    if (this.ended + Number(!!this.streamed) !== this.limit)
      throw protocolError('a batch ended before all of its calls');
  }

  private account({ done, failures = [], bytesIn, stages }: BatchReport): void {
    const { meter } = this;
    meter.of(0).moved(0, bytesIn, 0);
    stages.forEach((tally, stage) => meter.add(stage, tally));
    meter.passed(done);
    for (const { stage } of failures) meter.passed(1, 0, stage);
    const busyMs = stages.reduce((sum, [ms]) => sum + ms, 0);
    this.settlement.measured(done + failures.length, busyMs, stages.at(-1)?.[2] ?? 0);
  }

  /** A column for each target. */
  private async outputsOf({ done, counts }: BatchReport): Promise<Column[]> {
    const { cap } = this.last;
    const columns = new Map<CapOutput, Column>();
    try {
      for (const [at, output] of cap.outputs.entries()) {
        columns.set(output, await this.columnOf(output, done, counts?.[at] ?? undefined));
      }
      return capTargets(this.last).map(({ output }) => columns.get(output)!.retain());
    } finally {
      for (const column of columns.values()) column.release();
    }
  }

  private async columnOf(
    output: CapOutput,
    rows: number,
    counts: readonly number[] | undefined,
  ): Promise<Column> {
    const isAllowed = (count: number): boolean =>
      count === NO_VALUE ? output.optional : output.isSequence ? count >= 0 : count === 1;
    if (counts && (counts.length !== rows || !counts.every(isAllowed))) {
      throw protocolError(`a batch gave other values than its output \`${output.name}\` declares`);
    }
    const total = counts?.reduce((sum, count) => sum + Math.max(0, count), 0) ?? rows;
    const items = await this.take(total, output.isSequence ? MAX_WEIGHT_IN_MEMORY : Infinity);
    if (items.length === total) return Column.counted(items, counts, output.isSequence);
    this.unread = ItemBatch.concat([items, this.unread]);
    return this.spooled(counts ?? times(rows, () => 1));
  }

  /** Sequences that are too large to keep in memory together. */
  private async spooled(counts: readonly number[]): Promise<Column> {
    const values: (WholeValue | undefined)[] = [];
    for (const count of counts) {
      const builder = valueBuilder(true, this.invocation.request.folder);
      try {
        for (let place = 0; place < count;) {
          const items = await this.take(count - place, 0);
          builder.add(items.placed(place, undefined));
          place += items.length;
        }
        values.push(count === NO_VALUE ? undefined : builder.finish());
      } catch (thrown) {
        builder.discard();
        Column.of(values).release();
        throw thrown;
      }
    }
    return Column.of(values);
  }

  /** Takes the next items of the response. It stops early once they weigh more than `maxWeight`. */
  private async take(count: number, maxWeight = Infinity): Promise<ItemBatch> {
    const parts: ItemBatch[] = [];
    try {
      for (let missing = count, weight = 0; missing > 0 && weight <= maxWeight;) {
        if (this.unread.length === 0 && !(await this.fill()))
          throw protocolError('a batch gave fewer values than it announced');
        const part = this.unread.slice(0, missing);
        this.unread = this.unread.slice(part.length);
        parts.push(part);
        missing -= part.length;
        weight += part.weight;
      }
    } catch (thrown) {
      for (const part of parts) part.release();
      throw thrown;
    }
    return ItemBatch.concat(parts);
  }

  private async fill(): Promise<boolean> {
    if (this.unread.length === 0) this.unread = (await this.response.read()) ?? ItemBatch.EMPTY;
    return this.unread.length > 0;
  }

  private passOn(): void {
    const { call, part } = this.options;
    const { stream } = this;
    if (!stream || this.streamed || this.ended + 1 !== this.limit)
      throw protocolError('a batch may not stream here');
    stream.isStored = true;
    this.streamed = call
      .passOn(part.rows[this.ended]!, this.last.targets[0]!, stream)
      .catch((thrown) => this.fail(thrown));
    // Its readers may have left already.
    if (!stream.wanted) this.readerLeft();
  }

  private readerLeft(): void {
    if (!this.streamed || this.invocation.request.closed) return;
    this.isUnwanted = true;
    this.invocation.request.cancel(UNWANTED);
  }
}
