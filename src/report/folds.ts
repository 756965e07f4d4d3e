import { isUnseen, nodesReadBy, type Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { iteratedBy, mapsOfSteps, sequenceReadBy } from './plan-walk.js';

/**
 * Points out the folds that run once for each file, since one fold over all files is what is often
 * meant. A fold whose results are brought together afterwards is taken to be meant.
 */
export function foldAdvice(
  plan: MachinePlan,
  matters: (step: Step) => boolean = () => true,
): string[] {
  const files = new Set(plan.inputs.filter((input) => input.files).map(({ name }) => name));
  if (files.size === 0 || plan.machine.steps.some(isUnseen)) return [];
  const maps = mapsOfSteps(plan.root);
  const readOutside = new Set<string>();
  const advice: string[] = [];
  for (const step of plan.machine.steps.toReversed()) {
    const map = maps.get(step);
    if (map === undefined || step.targets.some(({ node }) => readOutside.has(node))) {
      for (const node of nodesReadBy(step)) readOutside.add(node);
      continue;
    }
    const node = foldedBy(step);
    if (node === undefined || !iteratedBy(map).some((name) => files.has(name)) || !matters(step))
      continue;
    advice.unshift(
      `note: \`${step.alias}\` in step ${step.name} runs once for each file`,
      `hint: for one over all files, ${remedyFor(node)}`,
    );
  }
  return advice;
}

/** The nodes of an include can be named only in its own file. */
function remedyFor(node: string): string {
  const [, include, inner = node] = /^([\w-]+)#.*\/(.+)$/.exec(node) ?? [];
  const where = include === undefined ? '' : ` to the machine that \`${include}\` stands for,`;
  return `add \`${inner} -> collect -> all\`${where} and let it read \`all\``;
}

/** The sequence that a step takes in whole before it gives its result. */
function foldedBy(step: Step): string | undefined {
  const { mainOutput } = step.cap;
  return mainOutput?.isSequence && mainOutput.streaming ? undefined : sequenceReadBy(step);
}
