import type { Step } from '../../plan/machine.js';
import type { Supplier } from '../supplier.js';
import { BundledSupplier } from './supplier.js';
import { TAME } from './tame.js';

/** Up to this much input, starting a process takes longer than the work that it would take over. */
export const SMALL_INPUT_BYTES = 1 << 18;

/** These may give any amount, however little they get. */
const UNBOUNDED = new Set(['fetch', 'gunzip']);

/** For a run with small inputs: the cartridges that need no process for the steps that they serve. */
export function needNoProcess(served: ReadonlyMap<Supplier, readonly Step[]>): BundledSupplier[] {
  const namesOf = (supplier: Supplier): string[] =>
    served.get(supplier)!.flatMap(({ cap }) => cap.aliases);
  const bundled = [...served.keys()].filter((each) => each instanceof BundledSupplier);
  const mayGrow =
    bundled.length < served.size || bundled.flatMap(namesOf).some((name) => UNBOUNDED.has(name));
  return mayGrow ? [] : bundled.filter((each) => namesOf(each).every((name) => TAME.has(name)));
}
