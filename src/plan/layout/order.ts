import { Failure } from '../../events/failure.js';
import type { Machine, Step } from '../machine.js';
import type { PlanOptions, Read } from '../plan.js';
import { type Draft, type Drafts, readsOf } from './draft.js';

/** The step, if any, that asks for this map's results as they come. */
export function firstComeStep(map: Draft, { farmOf }: PlanOptions): Step | undefined {
  return map.parent && map.steps.find((step) => farmOf?.(step)?.collect === 'first_come');
}

/** Items that come in no fixed order cannot be paired with those of another sequence. */
export function refuseUnorderedZips(machine: Machine, drafts: Drafts, options: PlanOptions): void {
  const mapCauses = new Map(drafts.maps.map((map) => [map, firstComeStep(map, options)]));
  if (![...mapCauses.values()].some(Boolean)) return;
  const nodeCauses = new Map<string, Step | undefined>();
  const causeOf = ({ node, as, depth }: Read): Step | undefined => {
    if (as === 'item') return undefined;
    const maps = drafts.home(node).pathFrom(drafts.root).slice(depth);
    return [nodeCauses.get(node), ...maps.map((map) => mapCauses.get(map))].find(Boolean);
  };
  for (const step of machine.steps) {
    for (const map of drafts.scopeOf(step).pathFrom(drafts.root)) {
      const sources = map.sources.flat();
      const cause = sources.map(causeOf).find(Boolean);
      if (cause !== undefined && sources.length > 1) throw refusal(cause, step);
      mapCauses.set(map, mapCauses.get(map) ?? cause);
    }
    const cause = readsOf(drafts.inputsOf(step)).map(causeOf).find(Boolean);
    for (const { node, output } of step.targets) if (output.isSequence) nodeCauses.set(node, cause);
  }
}

function refusal(cause: Step, zip: Step): Failure {
  return new Failure({
    kind: 'UnorderedZip',
    message: `step ${zip.name} pairs items in order, but step ${cause.name} has collect = "first_come"`,
    hint: `use collect = "ordered" for ${cause.name}`,
    at: zip.at,
  });
}
