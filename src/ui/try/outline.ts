import { extensionOf } from '../../caps/shorthand.js';
import { isMerge } from '../../plan/builtins.js';
import { isBuiltIn } from '../../plan/layout/chains.js';
import { readsOf } from '../../plan/layout/scope-tree.js';
import { nodesMadeBy, type Step } from '../../plan/machine.js';
import type { MachinePlan, MapUnit, PlannedStep, ScopePlan } from '../../plan/plan.js';
import { WHY_NOT_RESUMABLE } from '../../report/dry-run-text.js';
import type { TracedNode, TracedStep } from './format.js';

/** What the server must know of a plan to follow an item through it. */
export class Outline {
  readonly nodes = new Map<string, TracedNode>();
  /** The inputs, and then the machine's steps in their order. */
  readonly steps: TracedStep[] = [];
  readonly maps = new Map<MapUnit, number>();

  constructor(private readonly plan: MachinePlan) {
    for (const { name, sequence } of plan.inputs) {
      this.addNode(name, [], sequence);
      const none = { alias: undefined, items: undefined, alwaysRuns: undefined };
      this.steps.push({ name, depth: 0, targets: [name], reads: [], ...none });
    }
    this.addScope(plan.root, []);
  }

  placeOf({ index }: Pick<Step, 'index'>): number {
    return this.plan.inputs.length + index;
  }

  private addScope({ units }: ScopePlan, maps: readonly number[]): void {
    for (const unit of units) {
      if (unit.kind === 'chain') this.addStep(unit.steps[0], maps);
      else if (unit.kind === 'forward') this.addStep(unit, maps);
      else if (unit.kind === 'map') {
        this.maps.set(unit, this.maps.size);
        this.addScope(unit.body, [...maps, this.maps.size - 1]);
      }
    }
  }

  private addStep({ step, inputs }: PlannedStep, maps: readonly number[]): void {
    for (const { node, output } of step.targets) this.addNode(node, maps, output.isSequence);
    const why = this.plan.notResumable?.get(step);
    this.steps[this.placeOf(step)] = {
      name: step.name,
      alias: step.alias,
      depth: maps.length,
      targets: nodesMadeBy(step),
      reads: inputs.flatMap((input) =>
        readsOf([input]).map(({ node, as, depth }) => {
          return { node, as, depth, isMain: input.arg === step.cap.mainArg };
        }),
      ),
      items: itemsOf(step),
      alwaysRuns: why && WHY_NOT_RESUMABLE[why],
    };
  }

  private addNode(name: string, maps: readonly number[], isSequence: boolean): void {
    const { type } = this.plan.machine.nodes.get(name)!;
    const extension = type.has('ext') || type.has('fmt') ? extensionOf(type) : undefined;
    this.nodes.set(name, { name, maps, isSequence, isText: type.has('enc'), extension });
  }
}

function itemsOf(step: Step): TracedStep['items'] {
  if (step.targets[0]?.output !== step.cap.mainOutput || !step.cap.mainOutput?.isSequence)
    return undefined;
  if (isBuiltIn(step)) return isMerge(step.cap) ? 'merged' : 'picked';
  const { items } = step.cap.metadata;
  return items === 'picked' || items === 'one for one' ? items : undefined;
}
