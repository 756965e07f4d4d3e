import type { CapArg } from '../caps/cap.js';
import { readsOf } from '../plan/layout/draft.js';
import type { PlannedStep, StepInput } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { Item } from '../stream/item.js';
import type { Pack } from '../stream/pack.js';
import { Sequence, type Whole } from '../stream/value.js';
import type { Batch } from './batch.js';
import { gather } from './gather.js';
import type { ArgumentSnapshot } from './ledger.js';

interface Bound {
  readonly input: StepInput;
  readonly valueOf: (run: number) => Argument | undefined;
}

/** Gives each run of a batch the arguments of one step. They last until `release`. */
export class StepInputs {
  /** Whether all runs have the same arguments, apart from the main input. */
  readonly uniform: boolean;
  private readonly main: Bound | undefined;
  private readonly others: readonly Bound[];
  private readonly required: readonly (Bound & { readonly node: string })[];
  private readonly held: Whole[] = [];

  constructor(
    { step, inputs }: PlannedStep,
    private readonly batch: Batch,
    private readonly snapshot: ArgumentSnapshot = new Map(),
  ) {
    const bound = inputs.map((input) => this.bind(input));
    this.main = bound.find(({ input }) => input.arg === step.cap.mainArg);
    this.others = bound.filter((each) => each !== this.main);
    const reads = readsOf(this.others.map(({ input }) => input));
    this.uniform = reads.every(({ depth }) => depth < batch.plan.depth);
    this.required = inputs.flatMap((input) => {
      const [read, ...more] = input.members;
      if (!input.arg.required || typeof read !== 'object' || more.length > 0) return [];
      return [{ input, node: read.node, valueOf: batch.reader(read) }];
    });
  }

  /** The absent nodes that make this run skip the step, if any do. */
  absent(run: number): string[] | undefined {
    let nodes: string[] | undefined;
    for (const each of this.required) if (!each.valueOf(run)) (nodes ??= []).push(each.node);
    return nodes;
  }

  /** Given only if these runs are all alive, and none of them lacks an argument. */
  packedMain(runs: readonly number[]): Pack | undefined {
    const [read, ...more] = this.main?.input.members ?? [];
    if (typeof read !== 'object' || more.length > 0 || !this.uniform) return undefined;
    if (this.main?.input.arg.isSequence) return undefined;
    const lacks = ({ input, valueOf }: Bound): boolean => input !== this.main?.input && !valueOf(0);
    return this.required.some(lacks) ? undefined : this.batch.packOf(read, runs);
  }

  mainOf(run: number): Argument | undefined {
    return this.main?.valueOf(run);
  }

  /** An argument whose node is absent is left out, and so takes its default. */
  othersOf(run: number): Map<CapArg, Whole> {
    const values = new Map<CapArg, Whole>();
    for (const [arg, items] of this.snapshot) {
      values.set(arg, arg.isSequence ? new Sequence(items) : (items[0] as Item));
    }
    for (const each of this.others) {
      const value = each.valueOf(run);
      if (value !== undefined) values.set(each.input.arg, value as Whole);
    }
    return values;
  }

  release(): void {
    for (const value of this.held) value.release();
  }

  private bind(input: StepInput): Bound {
    const members = input.members.map((member) =>
      typeof member === 'string' ? () => new Item(member) : this.batch.reader(member),
    );
    const [only] = members;
    const [read] = readsOf([input]);
    if (only && members.length === 1 && !input.arg.isSequence && !read?.live) {
      return { input, valueOf: only };
    }
    const valueOf = (run: number): Argument | undefined => {
      const value = gather(
        input.arg,
        members.map((member) => member(run)),
      );
      if (value instanceof Item || value instanceof Sequence) this.held.push(value);
      return value;
    };
    return { input, valueOf };
  }
}
