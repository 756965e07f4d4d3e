import { isLiveSource } from '../caps/cap.js';
import { ownSteps, stepsOf } from '../plan/layout/liveness.js';
import { nodesMadeBy, nodesReadBy, type Step } from '../plan/machine.js';
import type { MachinePlan, MapUnit, Unit } from '../plan/plan.js';
import type { StepMeter } from './step-meter.js';

/** What has become of a run's steps so far. */
interface RunRecord {
  readonly plan: MachinePlan;
  readonly feeds: { readonly stopped: boolean };
  readonly meters: { of(step: Step): StepMeter };
  /** The names of the steps that have had a failure dropped or tolerated. */
  readonly blamed: ReadonlySet<string | undefined>;
  readonly maps: ReadonlyMap<MapUnit, { readonly completed: number; readonly dropped: number }>;
}

/** The policy `after`: what a unit at the root must wait for, and which steps are then skipped. */
export class Gates {
  /** Each step that is skipped, with the names of the steps or nodes that are the reason. */
  private readonly closed = new Map<Step, readonly string[]>();
  private readonly closedNodes = new Set<string>();

  constructor(private readonly run: RunRecord) {}

  /** The units of the awaited steps, and those that write their results, which the next step may read. */
  awaitedBy(unit: Unit): Unit[] {
    const awaited = stepsOf(unit).flatMap(({ after }) => after);
    if (awaited.length === 0) return [];
    const { root, machine } = this.run.plan;
    const made = new Set(awaited.flatMap(nodesMadeBy));
    // A result that is named after any other node might wait for this very unit.
    const known = new Set([...machine.inputs, ...[...this.upTo(awaited)].flatMap(nodesMadeBy)]);
    return root.units.filter((other) =>
      other.kind === 'result'
        ? made.has(other.read.node) && other.nameReads.every(({ node }) => known.has(node))
        : stepsOf(other).some((step) => awaited.includes(step)),
    );
  }

  /** Called once all that the unit waits for has ended. */
  decide(unit: Unit): void {
    for (const step of stepsOf(unit)) {
      const failed = step.after.filter((other) => !this.hasPassed(other)).map(({ name }) => name);
      const idle = step.after.filter((other) => this.hadNoFiles(other)).map(({ name }) => name);
      const [what, names] =
        failed.length > 0
          ? ['not every item got through', failed]
          : ['there was no file for', idle];
      if (names.length === 0) continue;
      this.run.meters.of(step).note(`is skipped, since ${what} ${names.join(' and ')}`);
      this.close(step, names);
    }
  }

  /** Undefined if the step may run. */
  whySkipped(step: Step): readonly string[] | undefined {
    return this.closed.get(step);
  }

  isSkipped(node: string): boolean {
    return this.closedNodes.has(node);
  }

  /** Later steps are closed too. In a map they would otherwise be given an empty sequence, and run. */
  private close(first: Step, why: readonly string[]): void {
    for (const step of this.run.plan.machine.steps.slice(first.index)) {
      const lacking = step.bindings.find(
        ({ arg, members }) =>
          arg.required &&
          members.every((each) => each.kind === 'node' && this.closedNodes.has(each.node)),
      );
      if (step !== first && lacking === undefined) continue;
      this.closed.set(step, step === first ? why : nodesReadBy({ bindings: [lacking!] }));
      for (const node of nodesMadeBy(step)) this.closedNodes.add(node);
    }
  }

  /** A row that any step of a map fails is lost to all of them, unless they had finished with it. */
  private hasPassed(awaited: Step): boolean {
    const { maps, meters, blamed } = this.run;
    const earlier = this.upTo([awaited]);
    if ([...earlier].some((step) => blamed.has(step.name) || this.closed.has(step))) return false;
    if (this.run.feeds.stopped && [...earlier].some((step) => this.takesFeed(step))) return false;
    const { done, skipped } = meters.of(awaited).runs;
    return [...maps].every(([map, { completed, dropped }]) => {
      if (dropped === 0 || !map.steps.some((step) => earlier.has(step))) return true;
      return ownSteps(map).includes(awaited) && done + skipped >= completed + dropped;
    });
  }

  /** An empty folder, as from a checkout that failed, must not count as one whose files have all passed. */
  private hadNoFiles(awaited: Step): boolean {
    const { plan, meters } = this.run;
    const earlier = this.upTo([awaited]);
    const files = new Set(plan.inputs.filter((input) => input.files).map(({ name }) => name));
    const overFiles = plan.root.units.filter(
      (unit): unit is MapUnit =>
        unit.kind === 'map' &&
        unit.steps.some((step) => earlier.has(step)) &&
        unit.sources.flat().some(({ node }) => files.has(node)),
    );
    const counts = overFiles.flatMap(({ steps }) => steps.map((step) => meters.of(step).runs));
    return counts.length > 0 && counts.every(({ started, skipped }) => started + skipped === 0);
  }

  /** A stop keeps the rest of a feed's items from such a step. */
  private takesFeed(step: Step): boolean {
    const read = nodesReadBy(step);
    return (
      isLiveSource(step.cap) ||
      this.run.plan.inputs.some(({ name, live, finite }) => live && !finite && read.includes(name))
    );
  }

  /** These steps, and all that come before them. */
  private upTo(last: readonly Step[]): Set<Step> {
    const steps = new Set(last);
    const nodes = new Set<string>();
    for (const step of this.run.plan.machine.steps.toReversed()) {
      if (!steps.has(step) && !nodesMadeBy(step).some((node) => nodes.has(node))) continue;
      for (const each of [step, ...step.after]) steps.add(each);
      for (const node of nodesReadBy(step)) nodes.add(node);
    }
    return steps;
  }
}
