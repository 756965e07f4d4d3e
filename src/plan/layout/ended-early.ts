import { type Machine, nodesMadeBy, type Step } from '../machine.js';
import type { Read } from '../plan.js';
import { hasPolicy, isBuiltIn } from './chains.js';
import { type Draft, type Drafts, readsOf } from './draft.js';

/** The reads that a step can take as they come. */
export function streamedReads(step: Step, drafts: Drafts): Read[] {
  if (hasPolicy(step)) return [];
  return readsOf(drafts.inputsOf(step).filter(({ arg }) => arg.streaming || isBuiltIn(step)));
}

/** What may be left unfinished, and so need have no end of its own. */
interface EndedEarly {
  /** Steps such as `take`, and the streaming steps that only such steps read. */
  readonly steps: ReadonlySet<Step>;
  /** The reads by which maps collect what only such steps read. */
  readonly exports: ReadonlySet<Read>;
}

export function endedEarly(machine: Machine, drafts: Drafts): EndedEarly {
  const steps = new Set<Step>();
  if (!machine.steps.some(endsEarly)) return { steps, exports: new Set() };
  const mayLeave = new Set<Read>();
  const collectedIn = new Map<Read, { outer: Draft; slot: string }>();
  for (const { exports, parent: outer = drafts.root } of drafts.maps) {
    for (const { read, slot } of exports.values()) collectedIn.set(read, { outer, slot });
  }
  function mayBeLeft(read: Read): boolean {
    const collected = collectedIn.get(read);
    return collected ? allMayLeave(collected.outer, [collected.slot]) : mayLeave.has(read);
  }
  function allMayLeave(scope: Draft, slots: readonly string[]): boolean {
    return slots.length > 0 && slots.every((slot) => scope.readers.get(slot)?.every(mayBeLeft));
  }

  for (const step of machine.steps.toReversed()) {
    const { targets } = step;
    const scope = drafts.scopeOf(step);
    const streams =
      isBuiltIn(step) || targets.every(({ output }) => output.streaming && !output.optional);
    const isCut = endsEarly(step) || (streams && allMayLeave(scope, nodesMadeBy(step)));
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
  return { steps, exports: new Set([...collectedIn.keys()].filter(mayBeLeft)) };
}

function endsEarly({ cap }: Step): boolean {
  return cap.metadata.ends === 'early';
}
