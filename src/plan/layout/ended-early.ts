import type { Machine, Step } from '../machine.js';
import type { Read } from '../plan.js';
import { hasPolicy, isBuiltIn } from './chains.js';
import { type Draft, type Drafts, readsOf } from './draft.js';

/** The reads that a step can take as they come. */
export function streamedReads(step: Step, drafts: Drafts): Read[] {
  if (hasPolicy(step)) return [];
  return readsOf(drafts.inputsOf(step).filter(({ arg }) => arg.streaming || isBuiltIn(step)));
}

/**
 * The steps that may leave their input unfinished, as `take` does, and the streaming steps that
 * only such steps read. One of those may have no end of its own.
 */
export function endedEarly(machine: Machine, drafts: Drafts): Set<Step> {
  const steps = new Set<Step>();
  const mayLeave = new Set<Read>();
  const allMayLeave = (scope: Draft, slots: readonly string[]): boolean =>
    slots.length > 0 &&
    slots.every((slot) => scope.readers.get(slot)?.every((read) => mayLeave.has(read)));

  for (const step of machine.steps.toReversed()) {
    const { cap, targets } = step;
    const scope = drafts.scopeOf(step);
    const streams =
      isBuiltIn(step) || targets.every(({ output }) => output.streaming && !output.optional);
    const nodes = targets.map(({ node }) => node);
    const isCut = cap.metadata.ends === 'early' || (streams && allMayLeave(scope, nodes));
    if (isCut && !hasPolicy(step)) {
      steps.add(step);
      for (const read of streamedReads(step, drafts)) {
        if (read.depth === scope.depth) mayLeave.add(read);
      }
    }
    for (let map = scope; map.parent; map = map.parent) {
      if (map.results.length > 0 || !allMayLeave(map.parent, [...map.exports.keys()])) break;
      for (const read of map.sources.flat()) mayLeave.add(read);
    }
  }
  return steps;
}
