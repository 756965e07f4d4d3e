import { refuse } from '../../notation/refuse.js';
import { type Machine, nodesMadeBy, type Step } from '../machine.js';
import type { Read } from '../plan.js';
import { hasPolicy, isBuiltIn } from './chains.js';
import { type ScopeDraft, type ScopeTree, readsOf } from './scope-tree.js';

/** The reads that a step can take as they come. */
export function streamedReads(step: Step, tree: ScopeTree): Read[] {
  if (hasPolicy(step)) return [];
  return readsOf(tree.inputsOf(step).filter(({ arg }) => arg.streaming || isBuiltIn(step)));
}

/** The steps and reads that may be left unfinished, and so may be endless. */
interface EndedEarly {
  /** Steps such as `take`, and the streaming steps that only such steps read. */
  readonly steps: ReadonlySet<Step>;
  /** The reads by which maps collect what only such steps read. */
  readonly exports: ReadonlySet<Read>;
}

export function endedEarly(machine: Machine, tree: ScopeTree): EndedEarly {
  const steps = new Set<Step>();
  if (!machine.steps.some(endsEarly)) return { steps, exports: new Set() };
  const earlyReads = new Set<Read>();
  const collectedIn = new Map<Read, { outer: ScopeDraft; slot: string }>();
  for (const { exports, parent: outer = tree.root } of tree.maps) {
    for (const { read, slot } of exports.values()) collectedIn.set(read, { outer, slot });
  }
  function mayEndEarly(read: Read): boolean {
    const collected = collectedIn.get(read);
    return collected ? allMayEndEarly(collected.outer, [collected.slot]) : earlyReads.has(read);
  }
  function allMayEndEarly(scope: ScopeDraft, slots: readonly string[]): boolean {
    return slots.length > 0 && slots.every((slot) => scope.readers.get(slot)?.every(mayEndEarly));
  }

  for (const step of machine.steps.toReversed()) {
    const { targets } = step;
    const scope = tree.scopeOf(step);
    const streams =
      isBuiltIn(step) || targets.every(({ output }) => output.streaming && !output.optional);
    const isEnded = endsEarly(step) || (streams && allMayEndEarly(scope, nodesMadeBy(step)));
    if (isEnded && !hasPolicy(step)) {
      steps.add(step);
      for (const read of streamedReads(step, tree)) {
        if (read.depth === scope.depth) earlyReads.add(read);
      }
    }
    for (let map = scope; map.parent; map = map.parent) {
      if (map.results.length > 0 || !allMayEndEarly(map.parent, [...map.exports.keys()])) break;
      for (const read of map.sources.flat()) earlyReads.add(read);
    }
  }
  return { steps, exports: new Set([...collectedIn.keys()].filter(mayEndEarly)) };
}

/** A step that is cut short has not said whether it would have failed. */
export function refuseAwaitingCutSteps(machine: Machine, tree: ScopeTree): void {
  const waiting = machine.steps.filter(({ after }) => after.length > 0);
  if (waiting.length === 0) return;
  const { steps } = endedEarly(machine, tree);
  for (const { after, at } of waiting) {
    const cut = after.find((step) => steps.has(step) && !endsEarly(step));
    if (cut === undefined) continue;
    const message = `step ${cut.name} may be cut short by a step such as \`take\`, so \`after\` cannot know that it has passed`;
    refuse(
      'InvalidPolicy',
      at,
      message,
      'name the step that cuts it short, or let another read all of it',
    );
  }
}

function endsEarly({ cap }: Step): boolean {
  return cap.metadata.ends === 'early';
}
