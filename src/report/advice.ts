import { MediaUrn } from '../caps/media-urn.js';
import { isUnseen, nodesMadeBy, nodesReadBy, type Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { iteratedBy, mapsOfSteps, passesItemsOn, sequenceReadBy } from './plan-walk.js';

/**
 * Points out the folds that run once for each file, since one fold over all files is what is often
 * meant. A fold whose results are brought together afterwards is taken to be meant.
 */
export function foldAdvice(
  plan: MachinePlan,
  matters: (step: Step) => boolean = () => true,
): string[] {
  const files = new Set(plan.inputs.filter((input) => input.files).map(({ name }) => name));
  // Results that are delivered in parts come from a watched folder, where no fold over all files can follow.
  if (plan.outputs.some(({ inParts }) => inParts)) return [];
  if (files.size === 0 || plan.machine.steps.some(isUnseen)) return [];
  const maps = mapsOfSteps(plan.root);
  const readOutside = new Set<string>();
  const folds = new Map<Step, string>();
  for (const step of plan.machine.steps.toReversed()) {
    const map = maps.get(step);
    if (map === undefined || step.targets.some(({ node }) => readOutside.has(node))) {
      for (const node of nodesReadBy(step)) readOutside.add(node);
      continue;
    }
    const node = passesItemsOn(step) ? undefined : sequenceReadBy(step);
    if (node !== undefined && iteratedBy(map).some((name) => files.has(name)) && matters(step))
      folds.set(step, node);
  }
  // A `collect` below the first fold would come too late.
  const folded = new Set<string>();
  return plan.machine.steps.flatMap((step) => {
    const [node, isBelow] = [folds.get(step), nodesReadBy(step).some((each) => folded.has(each))];
    if (isBelow || node !== undefined) for (const made of nodesMadeBy(step)) folded.add(made);
    if (isBelow || node === undefined) return [];
    return [
      `note: \`${step.alias}\` in step ${step.name} runs once for each file`,
      `hint: for one over all files, ${remedyFor(node)}`,
    ];
  });
}

/** The nodes of an include can be named only in its own file. */
function remedyFor(node: string): string {
  const [, include, inner = node] = /^([\w-]+)#.*\/(.+)$/.exec(node) ?? [];
  const where = include === undefined ? '' : ` to the machine that \`${include}\` stands for,`;
  return `add \`${inner} -> collect -> all\`${where} and let it read \`all\``;
}

/**
 * Points out the steps that take a sequence and get one whole text, as `grep` does from a pipe.
 * That is a sequence of one item, where the shell's tools would see lines.
 */
export function unsplitAdvice({ machine, inputs, root }: MachinePlan): string[] {
  const maps = mapsOfSteps(root);
  const wholes = new Set(inputs.filter(({ sequence }) => !sequence).map(({ name }) => name));
  // Later steps are checked only for feeds: a machine given one file may be meant for many.
  const isFed = inputs.every(({ live }) => live);
  const advice: string[] = [];
  for (const step of machine.steps) {
    const node = sequenceReadBy(step);
    if (node !== undefined && wholes.has(node)) {
      const splitter = splitterOf(machine.nodes.get(node)!.type);
      const flag = splitter === 'lines' && machine.inputs.includes(node) ? 'pass --lines, or ' : '';
      if (splitter === undefined || step.cap.metadata.splits_input === 'true') continue;
      advice.push(
        `note: \`${step.alias}\` in step ${step.name} gets all of \`${node}\` as one item`,
        `hint: to split it, ${flag}add \`${node} -> ${splitter} -> each\` and let it read \`each\``,
      );
    } else if (isFed && node === undefined && !maps.has(step) && !isUnseen(step)) {
      for (const target of step.targets) if (!target.output.isSequence) wholes.add(target.node);
    }
  }
  return advice;
}

function splitterOf(type: MediaUrn): string | undefined {
  const format = type.value('fmt');
  if (format === 'csv' || format === 'json') return `${format}-rows`;
  return type.has('enc') || type.isTop ? 'lines' : undefined;
}
