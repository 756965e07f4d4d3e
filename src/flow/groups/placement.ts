import type { DeployFile } from '../../deploy/deploy-file.js';
import type { FixedGroup } from '../../deploy/groups.js';
import { matcher } from '../../deploy/steps.js';
import { didYouMean } from '../../events/suggest.js';
import { miswired } from '../errors.js';
import type { WiredGraph } from '../wiring/graph.js';

/** For each node, its group. One that is in none runs on the driver. */
export type NodePlacement = readonly (FixedGroup | undefined)[];

export function fixedGroups(file: DeployFile): FixedGroup[] {
  return file.groups.map((group) => {
    if (group.kind === 'fixed') return group;
    const hint = "a flow's nodes hold state, so each needs one host: give the group an `endpoint`";
    return group.table.refuse('broker', 'cannot serve a flow', hint);
  });
}

export function fixedGroup(file: DeployFile, name: string): FixedGroup {
  const named = file.group(name);
  return fixedGroups(file).find((group) => group === named)!;
}

/** A word in `nodes` is a node's name, a farm's, which stands for all of it, or a glob. */
export function place(graph: WiredGraph, file: DeployFile): NodePlacement {
  const { nodes } = graph;
  const placement: (FixedGroup | undefined)[] = nodes.map(() => undefined);
  const groups = fixedGroups(file);
  file.refuseSteps('is for machines', 'a flow sets its farms in its code');
  for (const group of groups) {
    for (const word of group.nodes) {
      const fits = matcher(word);
      const meant = nodes.filter(({ name, farms }) => [name, ...farms].some(fits));
      if (meant.length === 0) {
        const names = new Set(nodes.flatMap(({ name, farms }) => [...farms, name]));
        const hint = didYouMean(word, names, '`capdag check` lists the nodes');
        group.table.refuse('nodes', `has \`${word}\`, which matches no node`, hint);
      }
      for (const { id, name } of meant) {
        const other = placement[id] ?? group;
        if (other !== group) {
          throw miswired(
            name,
            `is in the groups ${other.name} and ${group.name}`,
            'list it in one',
          );
        }
        placement[id] = group;
      }
    }
  }
  const idle = groups.slice(1).find((group) => !placement.includes(group));
  idle?.table.refuse(undefined, 'has no node of the flow', 'give it `nodes`, or remove it');
  checkColocated(graph, placement);
  return placement;
}

function checkColocated({ nodes, edges, loops }: WiredGraph, placement: NodePlacement): void {
  const sets = [
    ...loops.map((loop) => ({ ids: loop.nodes, what: 'are in one loop' })),
    ...edges
      .filter(({ kind }) => kind === 'order')
      .map(({ from, to }) => ({ ids: [from, to], what: 'keep the order of one farm' })),
  ];
  const where = (id: number): string => placement[id]?.name ?? 'no group';
  for (const { ids, what } of sets) {
    const [first = 0] = ids;
    const apart = ids.find((id) => placement[id] !== placement[first]);
    if (apart === undefined) continue;
    const problem = `(in ${where(first)}) and \`${nodes[apart]!.name}\` (in ${where(apart)}) ${what}`;
    throw miswired(nodes[first]!.name, problem, 'put them in the same group');
  }
}
