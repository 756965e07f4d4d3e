import { append, nodeMembers } from './flow.js';
import type { FlatStep } from './inline.js';

interface Strands {
  readonly count: number;
  ofStep(step: FlatStep): number;
  ofNode(name: string): number;
}

/** Numbers the groups of steps that share nodes, in order of first appearance. */
export function findStrands(steps: readonly FlatStep[]): Strands {
  const nodesOf = (step: FlatStep): string[] =>
    [...nodeMembers(step), ...step.targets].map(({ node }) => node);
  const touching = new Map<string, FlatStep[]>();
  for (const step of steps) for (const node of nodesOf(step)) append(touching, node, step);
  const ofStep = new Map<FlatStep, number>();
  const ofNode = new Map<string, number>();
  let count = 0;
  for (const first of steps) {
    if (ofStep.has(first)) continue;
    const strand = new Set([first]);
    for (const step of strand) {
      ofStep.set(step, count);
      for (const node of nodesOf(step)) {
        if (ofNode.has(node)) continue;
        ofNode.set(node, count);
        for (const neighbour of touching.get(node)!) strand.add(neighbour);
      }
    }
    count++;
  }
  return { count, ofStep: (step) => ofStep.get(step)!, ofNode: (name) => ofNode.get(name)! };
}
