import type { CapArg } from '../caps/cap.js';
import { usage } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';
import type { Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { type Content, Item } from '../values/item.js';
import { Sequence, type WholeValue } from '../values/value.js';

export interface ArgumentUpdate {
  /** One of this plan's own steps. */
  readonly step: Step;
  readonly option: string;
  /** Several only for an argument that takes a sequence. An `Item` brings its meta along. */
  readonly values: readonly (Content | Item)[];
}

export type UpdateOutcome =
  'applied' | `applied-to-remaining-bodies(${number})` | 'already-dispatched';

/** Never changed once made, so a retry reads what the first attempt read. */
export type ArgumentSnapshot = ReadonlyMap<CapArg, WholeValue>;

interface StepArguments {
  values: ArgumentSnapshot;
  dispatched: number;
  /** How many dispatches there will be in all, once that is known. */
  total: number;
}

/**
 * The arguments that a run gives its steps, and the journal of who has read them. Each method is
 * one synchronous step, so an update falls wholly before or wholly after a dispatch.
 */
export class RunArgumentLedger {
  private readonly entries: ReadonlyMap<Step, StepArguments>;

  constructor(
    readonly plan: MachinePlan,
    initial: readonly ArgumentUpdate[] = [],
  ) {
    const fresh = (): StepArguments => ({ values: new Map(), dispatched: 0, total: Infinity });
    this.entries = new Map(plan.machine.steps.map((step) => [step, fresh()]));
    this.apply(initial);
  }

  /** One bad update refuses them all. */
  apply(updates: readonly ArgumentUpdate[]): UpdateOutcome[] {
    const checked = updates.map((update) => ({ update, arg: this.argumentOf(update) }));
    return checked.map(({ update, arg }): UpdateOutcome => {
      const entry = this.entry(update.step);
      if (entry.dispatched >= entry.total) return 'already-dispatched';
      const items = update.values.map(itemAt);
      entry.values = new Map(entry.values).set(
        arg,
        arg.isSequence ? new Sequence(items) : items[0]!,
      );
      return entry.dispatched === 0
        ? 'applied'
        : `applied-to-remaining-bodies(${entry.dispatched})`;
    });
  }

  /** Whether the run has given this argument a value. */
  sets(step: Step, arg: CapArg): boolean {
    return this.entry(step).values.has(arg);
  }

  /** Notes that so many calls of each step have taken their values. */
  dispatch(steps: readonly Step[], calls: number): ArgumentSnapshot[] {
    return steps.map((step) => {
      const entry = this.entry(step);
      entry.dispatched += calls;
      return entry.values;
    });
  }

  /** No further dispatch of these steps will come, once each has had `calls` in all. */
  exhaust(steps: readonly Step[], calls = 0): void {
    for (const step of steps) this.entry(step).total = calls;
  }

  /** Refuses a run that leaves a required argument with no value. */
  requireComplete(): void {
    for (const [step, { values }] of this.entries) {
      const missing = step.cap.args.find(
        (arg) =>
          arg.required && arg.defaultText === undefined && !binds(step, arg) && !values.has(arg),
      );
      if (missing === undefined) continue;
      const hint = `write \`${missing.name}=…\` in the step, or pass --arg ${step.name}.${missing.name}=VALUE`;
      const message = `step ${step.name} needs its argument \`${missing.name}\``;
      throw usage(message, hint).with({ at: step.at });
    }
  }

  private entry(step: Step): StepArguments {
    const entry = this.entries.get(step);
    if (entry === undefined) throw usage(`step ${step.name} is not a step of this plan`);
    return entry;
  }

  private argumentOf({ step, option, values }: ArgumentUpdate): CapArg {
    this.entry(step);
    const arg = step.cap.args.find(({ name }) => name === option);
    if (arg === undefined) {
      const open = step.cap.args.filter((each) => !binds(step, each)).map(({ name }) => name);
      const otherwise = open.length > 0 ? `it takes ${open.join(', ')}` : 'it takes none';
      const message = `step ${step.name} has no argument \`${option}\``;
      throw usage(message, didYouMean(option, open, otherwise));
    }
    if (binds(step, arg)) {
      const message = `the machine itself binds the argument \`${option}\` of step ${step.name}`;
      throw usage(message, 'change it there, or remove it there to set it per run').with({
        at: step.at,
      });
    }
    if (!arg.isSequence && values.length !== 1) {
      throw usage(`the argument \`${option}\` of step ${step.name} takes one value`);
    }
    return arg;
  }
}

function itemAt(value: Content | Item, place: number): Item {
  return value instanceof Item
    ? new Item(value.content, place, undefined, value.meta)
    : new Item(value, place);
}

export function binds(step: Step, arg: CapArg): boolean {
  return step.bindings.some((binding) => binding.arg === arg);
}
