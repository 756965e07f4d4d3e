import { isPure } from '../caps/cap.js';
import { isBuiltIn } from '../plan/layout/chains.js';
import { nodesFrom } from '../plan/layout/file-maps.js';
import { nodesReadBy, type Step } from '../plan/machine.js';
import type { MachinePlan, MapUnit } from '../plan/plan.js';
import { mapsOfSteps, passesItemsOn } from '../report/plan-walk.js';

/* The parts of a plan that need an input whole, and would give other results for some of its items. */

/** The steps that may depend on all the items of these inputs together. */
export function summariesOf(plan: MachinePlan, inputs: readonly string[]): Step[] {
  const maps = mapsOfSteps(plan.root);
  const made = madeFrom(plan, inputs);
  const readWhole = new Set(
    outerMapsOf(plan).flatMap(({ needs, sources }) =>
      needs.flatMap((read) =>
        made.has(read.node) && !sources.flat().includes(read) ? read.node : [],
      ),
    ),
  );
  return plan.machine.steps.filter((step) =>
    maps.has(step)
      ? takesSequenceOf(step, readWhole)
      : !takesItemsSingly(step) && readsAny(step, made),
  );
}

function takesSequenceOf({ bindings }: Step, nodes: ReadonlySet<string>): boolean {
  return bindings.some(
    ({ arg, members }) =>
      arg.isSequence && members.some((each) => each.kind === 'node' && nodes.has(each.node)),
  );
}

/** A zip keeps its pairs only if it is of paired files, which are left out together. */
export function shiftedZipOf(plan: MachinePlan, inputs: readonly string[]): MapUnit | undefined {
  const made = madeFrom(plan, inputs);
  return outerMapsOf(plan).find(({ sources }) => {
    const shortened = sources.filter((side) => side.some(({ node }) => made.has(node)));
    const arePaired = inputs.length > 1 && shortened.length === sources.length;
    return sources.length > 1 && shortened.length > 0 && !arePaired;
  });
}

function outerMapsOf({ root }: MachinePlan): MapUnit[] {
  return root.units.filter((unit) => unit.kind === 'map');
}

export function madeFrom(plan: MachinePlan, nodes: readonly string[]): Set<string> {
  return new Set(nodes.flatMap((node) => [...nodesFrom(plan, node)]));
}

/** Whether a step is known to treat each item as it would among any others, as `grep` does. */
function takesItemsSingly(step: Step): boolean {
  const { cap } = step;
  return isBuiltIn(step) || (isPure(cap) && passesItemsOn(step) && cap.metadata.ends !== 'early');
}

export function readsAny(step: Step, nodes: ReadonlySet<string>): boolean {
  return nodesReadBy(step).some((node) => nodes.has(node));
}
