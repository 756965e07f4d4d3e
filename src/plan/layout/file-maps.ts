import { nodesMadeBy, nodesReadBy } from '../machine.js';
import type { MachinePlan, MapUnit } from '../plan.js';

/** The input, and every node that is made from it. */
export function nodesFrom({ machine }: MachinePlan, input: string): Set<string> {
  const nodes = new Set([input]);
  for (const step of machine.steps) {
    if (nodesReadBy(step).some((node) => nodes.has(node)))
      for (const node of nodesMadeBy(step)) nodes.add(node);
  }
  return nodes;
}

/** The first map over an input's files, if it takes each as it comes and waits for no later one. */
export function fileMapOf(plan: MachinePlan, input: string): MapUnit | undefined {
  if (!plan.inputs.some(({ name, files }) => name === input && files)) return undefined;
  const map = plan.root.units
    .filter((unit) => unit.kind === 'map')
    .find(({ sources }) => sources.flat().some(({ node }) => node === input));
  const made = nodesFrom(plan, input);
  const waits = map?.needs.some(({ node, live }) => made.has(node) && !(node === input && live));
  return waits ? undefined : map;
}
