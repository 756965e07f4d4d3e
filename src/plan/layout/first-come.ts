import { Failure } from '../../events/failure.js';
import type { Machine, Step } from '../machine.js';
import type { PlanOptions, Read } from '../plan.js';
import { type ScopeDraft, type ScopeTree, readsOf } from './scope-tree.js';

/** The step, if any, that asks for this map's results as they come. */
export function firstComeStep(map: ScopeDraft, { farmOf }: PlanOptions): Step | undefined {
  return map.parent && map.steps.find((step) => farmOf?.(step)?.collect === 'first_come');
}

/** Items that come in no fixed order cannot be paired with those of another sequence. */
export function refuseUnorderedZips(machine: Machine, tree: ScopeTree, options: PlanOptions): void {
  const mapCauses = new Map(tree.maps.map((map) => [map, firstComeStep(map, options)]));
  if (![...mapCauses.values()].some(Boolean)) return;
  const nodeCauses = new Map<string, Step | undefined>();
  const causeOf = ({ node, as, depth }: Read): Step | undefined => {
    if (as === 'item') return undefined;
    const maps = tree.home(node).pathFrom(tree.root).slice(depth);
    return [nodeCauses.get(node), ...maps.map((map) => mapCauses.get(map))].find(Boolean);
  };
  for (const step of machine.steps) {
    for (const map of tree.scopeOf(step).pathFrom(tree.root)) {
      const sources = map.sources.flat();
      const cause = sources.map(causeOf).find(Boolean);
      if (cause !== undefined && sources.length > 1) throw unorderedZip(cause, step);
      mapCauses.set(map, mapCauses.get(map) ?? cause);
    }
    const cause = readsOf(tree.inputsOf(step)).map(causeOf).find(Boolean);
    for (const { node, output } of step.targets) if (output.isSequence) nodeCauses.set(node, cause);
  }
}

function unorderedZip(cause: Step, zip: Step): Failure {
  return new Failure({
    kind: 'UnorderedZip',
    message: `step ${zip.name} pairs items in order, but step ${cause.name} has collect = "first_come"`,
    hint: `use collect = "ordered" for ${cause.name}`,
    at: zip.at,
  });
}
