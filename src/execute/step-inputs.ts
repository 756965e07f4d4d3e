import { Scope } from '../async/scope.js';
import type { CapArg } from '../caps/cap.js';
import { isMerge } from '../plan/builtins.js';
import { readsOf } from '../plan/layout/scope-tree.js';
import { capTargets } from '../plan/machine.js';
import type { PlannedStep, Read, StepInput } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { Column } from '../values/column.js';
import { Item, type Source } from '../values/item.js';
import { LiveReference } from '../values/live-selector.js';
import { SourceMarker } from '../values/source-marks.js';
import { changed, Sequence, type WholeValue } from '../values/value.js';
import { Batch } from './batch.js';
import { gather, interleave } from './gather.js';
import type { ArgumentSnapshot } from './ledger.js';
import type { ChainInputs, RowInputs } from './runtime.js';
import { sourceOfNode } from './sources.js';

/** A constant is one item for the whole run, so that a large one is sent only once. */
const constants = new WeakMap<StepInput, readonly (Item | Read)[]>();

/** Gives the rows of a batch the arguments of a chain's steps. They last until `release`. */
export class StepInputs implements ChainInputs {
  readonly shared: readonly ReadonlyMap<CapArg, WholeValue>[];
  readonly varying: readonly CapArg[];
  private readonly head: PlannedStep;
  private readonly main: StepInput | undefined;
  private readonly byRow = new Map<number, RowInputs>();
  private readonly lifetimes = new Map<WholeValue, Scope>();
  private readonly held: WholeValue[] = [];

  constructor(
    private readonly steps: readonly PlannedStep[],
    private readonly batch: Batch,
    snapshots: readonly ArgumentSnapshot[] = [],
  ) {
    const head = (this.head = steps[0]!);
    const isMain = ({ arg }: StepInput): boolean => arg === head.step.cap.mainArg;
    const isShared = (input: StepInput): boolean =>
      readsOf([input]).every((read) => batch.isShared(read));
    this.main = head.inputs.find(isMain);
    this.varying = head.inputs
      .filter((input) => !isMain(input) && !isShared(input))
      .map(({ arg }) => arg);
    this.shared = steps.map(({ inputs }, at) => {
      const values = new Map(snapshots[at]);
      for (const value of values.values())
        this.lifetimes.set(value, batch.holderOf({ depth: 0 }).lifetime);
      for (const input of inputs.filter((each) => each !== this.main && isShared(each))) {
        // An argument whose node is absent is left out, and so takes its default.
        const value = this.valueOf(input, 0) as WholeValue | undefined;
        if (value === undefined) continue;
        values.set(input.arg, value);
        const [member] = this.membersOf(input) as [Item | Read];
        const isItself = value === (member instanceof Item ? member : batch.valueOf(member, 0));
        if (isItself)
          this.lifetimes.set(
            value,
            batch.holderOf(member instanceof Item ? { depth: 0 } : member).lifetime,
          );
      }
      return values;
    });
  }

  get hasMain(): boolean {
    return this.main !== undefined;
  }

  /**
   * Skips the steps for the rows that lack a required input. Those and the lost rows are passed to
   * `leave`, and the rest are returned.
   */
  passOverAbsent(
    rows: readonly number[],
    leave: (rows: readonly number[]) => void,
  ): readonly number[] {
    const { batch, steps } = this;
    const absent = new Map<number, string[]>();
    for (const { arg, members } of this.head.inputs) {
      const [read] = members;
      if (typeof read !== 'object' || members.length > 1) continue;
      for (const row of batch.absentAmong(read, rows)) {
        const hasFailed = batch.lacksForFailure(read, row);
        if (hasFailed)
          batch.noteFailure(
            capTargets(steps.at(-1)!.step).map(({ node }) => node),
            row,
          );
        if (hasFailed || arg.required) absent.set(row, [...(absent.get(row) ?? []), read.node]);
      }
    }
    const whySkipped = batch.context.gates.whySkipped(this.head.step);
    if (whySkipped) for (const row of rows) absent.set(row, [...whySkipped]);
    if (absent.size === 0 && batch.lost.size === 0) return rows;
    const goesOn = (row: number): boolean => batch.isAlive(row) && !absent.has(row);
    const [going, leaving] = [rows.filter(goesOn), rows.filter((row) => !goesOn(row))];
    for (const row of leaving.filter((each) => batch.isAlive(each))) {
      const where = batch.whereIs(row);
      steps.forEach(({ step }, at) => {
        const before = steps[at - 1]?.step.targets.map(({ node }) => node);
        batch.context.skip(step, before ?? absent.get(row)!, where);
      });
    }
    if (leaving.length > 0) leave(leaving);
    return going;
  }

  column(arg: CapArg, rows: readonly number[]): Column {
    const input = this.inputFor(arg);
    const [read] = input.members;
    if (typeof read === 'object' && input.members.length === 1 && !this.marksSources(input)) {
      const column = this.batch.columnOf(read, rows);
      // One value on an argument that takes a sequence is a sequence of one.
      if (!arg.isSequence || column.flat?.areSequences) return column;
    }
    const isMain = input === this.main;
    return Column.of(
      rows.map((row) =>
        isMain ? (this.of(row).main as WholeValue | undefined) : this.of(row).args[0]!.get(arg),
      ),
    );
  }

  of(row: number): RowInputs {
    let inputs = this.byRow.get(row);
    if (inputs === undefined) {
      inputs = { main: this.main && this.valueOf(this.main, row), args: this.argsOf(row) };
      this.byRow.set(row, inputs);
    }
    return inputs;
  }

  liveAmong(rows: readonly number[]): readonly number[] {
    const reads = readsOf(this.main ? [this.main] : []).filter(({ live }) => live);
    const live = reads.flatMap((read) => this.batch.cell(read.slot).liveAmong(read, rows));
    return reads.length > 1 ? [...new Set(live)] : live;
  }

  lifetimeOf(value: WholeValue): Scope | undefined {
    return this.batch.mapContext && this.lifetimes.get(value);
  }

  release(): void {
    for (const value of this.held) value.release();
  }

  private argsOf(row: number): RowInputs['args'] {
    if (this.varying.length === 0) return this.shared;
    const own = new Map(this.shared[0]);
    for (const arg of this.varying) {
      const value = this.valueOf(this.inputFor(arg), row);
      if (value !== undefined) own.set(arg, value as WholeValue);
    }
    return [own, ...this.shared.slice(1)];
  }

  private marksSources(input: StepInput): boolean {
    const { step } = this.head;
    const isPassedOn = input === this.main || input.arg.name === step.cap.metadata.carries_argument;
    return isPassedOn && this.batch.context.plan.sources?.passing.has(step) === true;
  }

  private inputFor(arg: CapArg): StepInput {
    return this.head.inputs.find((input) => input.arg === arg)!;
  }

  private membersOf(input: StepInput): readonly (Item | Read)[] {
    if (!constants.has(input))
      constants.set(
        input,
        input.members.map((each) => (typeof each === 'string' ? new Item(each) : each)),
      );
    return constants.get(input)!;
  }

  private valueOf(input: StepInput, row: number): Argument | undefined {
    const reads = this.membersOf(input);
    const members = reads.map((each) =>
      each instanceof Item ? each : this.batch.valueOf(each, row),
    );
    if (members.length === 1 && !input.arg.isSequence) return members[0];
    const sourceOf = (read: Item | Read): Source | undefined =>
      read instanceof Item ? undefined : sourceOfNode(this.batch, read, row);
    const sources = this.batch.context.plan.sources && reads.map(sourceOf);
    let value = isMerge(this.head.step.cap)
      ? interleave(members, sources)
      : gather(input.arg, members, sources);
    if (
      this.marksSources(input) &&
      value &&
      !(value instanceof Item || value instanceof LiveReference)
    ) {
      // An argument's items would otherwise take the source of the main input's.
      const own = input !== this.main && reads.length === 1 && sourceOf(reads[0]!);
      value = changed(value, () => {
        const { markAll } = new SourceMarker();
        return own ? (items) => markAll(items.withSource(own)) : markAll;
      });
    }
    if (value instanceof Item || value instanceof Sequence) this.held.push(value);
    return value;
  }
}
