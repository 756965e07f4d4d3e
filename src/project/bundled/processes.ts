import { availableParallelism } from 'node:os';

import type { Step } from '../../plan/machine.js';
import type { Supplier } from '../supplier.js';
import { BundledSupplier } from './supplier.js';
import { TAME } from './tame.js';

/** Up to this much input, starting a process takes longer than the work that it would take over. */
export const SMALL_INPUT_BYTES = 1 << 18;
/** From this much on, a second process earns what its start and its compiling cost. */
export const LARGE_INPUT_BYTES = 1 << 24;

/** These may give any amount, however little they get. */
const UNBOUNDED = new Set(['fetch', 'gunzip']);

/**
 * Decides how many processes each bundled cartridge of a run may have, and answers with those that
 * need one. With inputs of unknown size each gets one, so a feed's memory stays as it began.
 */
export function allotProcesses(
  served: ReadonlyMap<Supplier, readonly Step[]>,
  inputBytes: number | undefined,
): BundledSupplier[] {
  const namesOf = (supplier: Supplier): string[] =>
    served.get(supplier)!.flatMap(({ cap }) => cap.aliases);
  const bundled = [...served.keys()].filter((each) => each instanceof BundledSupplier);
  const staysSmall =
    inputBytes !== undefined &&
    inputBytes <= SMALL_INPUT_BYTES &&
    bundled.length === served.size &&
    !bundled.flatMap(namesOf).some((name) => UNBOUNDED.has(name));
  const isLarge = (inputBytes ?? 0) >= LARGE_INPUT_BYTES;
  for (const supplier of bundled) {
    supplier.staysInHost = staysSmall && namesOf(supplier).every((name) => TAME.has(name));
    supplier.mostProcesses = isLarge ? Math.min(availableParallelism(), 2) : 1;
  }
  return bundled.filter(({ staysInHost }) => !staysInHost);
}
