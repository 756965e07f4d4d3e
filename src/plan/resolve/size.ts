import { checkLimit } from '../../notation/limits.js';
import { everyMachine, type LoadedMachine } from '../load.js';

/**
 * Counts what inlining would make before any of it is made. An included machine is also resolved
 * on its own, so that copy counts too. Returns the number of steps.
 */
export function checkSize(root: LoadedMachine): number {
  const sizes = new Map<LoadedMachine, { steps: number; ends: number }>();
  const total = { steps: 0, ends: 0 };
  const hint = 'to repeat steps for many values, pass a sequence';
  for (const machine of everyMachine(root)) {
    const before = { ...total };
    for (const { step, sources, targets } of machine.wirings) {
      const header = machine.headers.get(step.text);
      const inner = header?.kind === 'machine' && sizes.get(machine.includes.get(header)!);
      total.steps += inner ? inner.steps : 1;
      total.ends += inner ? inner.ends : sources.length + targets.length;
      checkLimit('steps, with includes inlined', total.steps, step.at, hint);
      checkLimit('members and targets, with includes inlined', total.ends, step.at, hint);
    }
    sizes.set(machine, { steps: total.steps - before.steps, ends: total.ends - before.ends });
  }
  return total.steps;
}
