import { nodesMadeBy, type Step } from '../machine.js';
import type {
  ChainUnit,
  MapUnit,
  PlannedStep,
  Read,
  ResultUnit,
  ScopePlan,
  Unit,
} from '../plan.js';
import { dependencyOrder } from '../dependency-order.js';
import { chainsOf, type ChainDraft, isBuiltIn, type LayoutOptions } from './chains.js';
import { type ScopeDraft, type ScopeTree, readsOf } from './scope-tree.js';
import { Liveness, type LiveSlots, stepsOf } from './liveness.js';
import { firstComeStep } from './first-come.js';

/** Turns drafted scopes into their units. */
export class UnitBuilder {
  private readonly liveness: Liveness;

  constructor(
    private readonly tree: ScopeTree,
    private readonly outputs: ReadonlySet<string>,
    private readonly options: LayoutOptions,
  ) {
    this.liveness = new Liveness(tree, options);
  }

  planScope(
    scope: ScopeDraft,
    liveSlots: LiveSlots,
    results: readonly ResultUnit[] = [],
  ): ScopePlan {
    const chains = chainsOf(scope, this.tree, this.outputs, this.options);
    const units = inDependencyOrder([
      ...chains.flatMap((chain) => [this.chain(chain, scope), ...this.captures(chain, scope)]),
      ...scope.steps.filter(isBuiltIn).map((step): Unit => {
        const planned = this.planned(step);
        return { kind: 'forward', ...planned, needs: needsOf(planned, scope) };
      }),
      ...scope.maps.map((body) => this.map(body)),
      ...results,
    ]);
    for (const unit of units) this.liveness.decide(unit, liveSlots, scope.depth);
    for (const { read } of scope.exports.values()) this.liveness.decideExport(read, liveSlots);
    return { depth: scope.depth, units, readers: scope.readers };
  }

  private planned(step: Step): PlannedStep {
    const farm = this.tree.scopeOf(step).parent && this.options.farmOf?.(step);
    return { step, inputs: this.tree.inputsOf(step), farm };
  }

  private chain({ steps: [first, ...rest], boundary }: ChainDraft, scope: ScopeDraft): ChainUnit {
    const head = this.planned(first);
    const followers = rest.map((step) => {
      const { inputs, farm } = this.planned(step);
      for (const hop of readsOf(inputs)) scope.readers.delete(hop.slot);
      return { step, farm, inputs: inputs.filter(({ arg }) => arg !== step.cap.mainArg) };
    });
    const needs = needsOf(head, scope);
    return {
      kind: 'chain',
      steps: [head, ...followers],
      boundary,
      needs,
      resumable: this.options.isResumable(first),
    };
  }

  private captures({ steps }: ChainDraft, scope: ScopeDraft): Unit[] {
    if (scope.depth > 0 || !this.options.captureIntermediates) return [];
    const targets = steps.at(-1)?.targets.filter(({ node }) => !this.outputs.has(node)) ?? [];
    return targets.map(({ node }) => {
      const read = this.tree.read(node, scope);
      read.passive = true;
      return { kind: 'capture', read, needs: [read] };
    });
  }

  private map(scope: ScopeDraft): MapUnit {
    return {
      kind: 'map',
      sources: scope.sources,
      body: this.planScope(scope, new Map()),
      exports: [...scope.exports.values()],
      results: scope.results,
      firstCome: firstComeStep(scope, this.options) !== undefined,
      steps: scope.allSteps().sort((a, b) => a.index - b.index),
      needs: scope.outerNeeds,
    };
  }
}

function needsOf({ inputs }: PlannedStep, scope: ScopeDraft): Read[] {
  return readsOf(inputs).filter((read) => read.as === 'value' && read.depth === scope.depth);
}

export function slotsOf(unit: Unit): string[] {
  if (unit.kind === 'map') return unit.exports.map(({ slot }) => slot);
  const last = stepsOf(unit).at(-1);
  return last ? nodesMadeBy(last) : [];
}

/** The order stays as close to the written one as it can. */
function inDependencyOrder(units: readonly Unit[]): Unit[] {
  const position = (unit: Unit): number => stepsOf(unit)[0]?.index ?? Number.MAX_SAFE_INTEGER;
  const written = units.map((unit) => ({ unit, at: position(unit) })).sort((a, b) => a.at - b.at);
  const slotsRead = ({ needs }: Unit): string[] => needs.map(({ slot }) => slot);
  return dependencyOrder(
    written.map(({ unit }) => unit),
    slotsOf,
    slotsRead,
  ).order;
}
