import type { Step } from '../plan/machine.js';
import type { MapUnit, ScopePlan } from '../plan/plan.js';

/** The innermost map of each step that is in one. */
export function mapsOfSteps(
  scope: ScopePlan,
  found = new Map<Step, MapUnit>(),
): Map<Step, MapUnit> {
  for (const unit of scope.units) {
    if (unit.kind !== 'map') continue;
    for (const step of unit.steps) found.set(step, unit);
    mapsOfSteps(unit.body, found);
  }
  return found;
}

export function iteratedBy(map: MapUnit): string[] {
  return map.sources.flat().map(({ node }) => node);
}

export function sequenceReadBy({ cap: { mainArg }, bindings }: Step): string | undefined {
  if (!mainArg?.isSequence) return undefined;
  const [member, other] = bindings.find(({ arg }) => arg === mainArg)?.members ?? [];
  return member?.kind === 'node' && other === undefined ? member.node : undefined;
}

/** Whether a step gives items as it goes, and not one result when it has had all of its input. */
export function passesItemsOn({ cap: { mainArg, mainOutput, metadata } }: Step): boolean {
  if (metadata.folds === 'true' || (mainArg?.isSequence && !mainArg.streaming)) return false;
  return mainOutput !== undefined && mainOutput.isSequence && mainOutput.streaming;
}
