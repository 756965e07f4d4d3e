import type { MediaUrn } from '../caps/media-urn.js';
import { isUnseen } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { mapsOfSteps, sequenceReadBy } from './plan-walk.js';

/**
 * Points out the steps that take a sequence and get one whole text, as `grep` does from a pipe.
 * That is a sequence of one item, where the shell's tools would see lines.
 */
export function unsplitAdvice({ machine, inputs, root }: MachinePlan): string[] {
  const maps = mapsOfSteps(root);
  const wholes = new Set(inputs.filter(({ sequence }) => !sequence).map(({ name }) => name));
  // What is made of one file may be meant for a machine that is mostly run on many.
  const isFed = inputs.every(({ live }) => live);
  const advice: string[] = [];
  for (const step of machine.steps) {
    const node = sequenceReadBy(step);
    if (node !== undefined && wholes.has(node)) {
      const splitter = splitterOf(machine.nodes.get(node)!.type);
      const flag = splitter === 'lines' && machine.inputs.includes(node) ? 'pass --lines, or ' : '';
      if (splitter === undefined) continue;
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
