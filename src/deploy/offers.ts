import * as v from 'valibot';

import type { Cap } from '../caps/cap.js';
import type { Step } from '../plan/machine.js';
import type { CartridgeProvider, ExpectedStep } from '../project/provider.js';

/* What a group of either kind and its driver tell each other about cartridges and steps. */

export const offerShape = v.array(v.object({ manifest: v.looseObject({}), origin: v.string() }));

export function offerOf(
  providers: readonly CartridgeProvider[],
): { manifest: unknown; origin: string }[] {
  return providers.map(({ manifest, origin }) => ({ manifest: manifest.definition, origin }));
}

/** Only whether each argument is data or a constant, and never its value. */
export const bindingsShape = v.array(
  v.object({ members: v.array(v.object({ kind: v.picklist(['node', 'constant']) })) }),
);

export function bindingsOf({ bindings }: Step): v.InferOutput<typeof bindingsShape> {
  return bindings.map(({ members }) => ({ members: members.map(({ kind }) => ({ kind })) }));
}

export interface OfferedCap {
  readonly provider: CartridgeProvider;
  readonly cap: Cap;
}

/** Tells each cartridge which steps it will serve. Throws if one can tell that it could not. */
export function expectSteps(steps: readonly (ExpectedStep & OfferedCap)[]): void {
  for (const provider of new Set(steps.map((step) => step.provider))) {
    provider.expect?.(steps.filter((step) => step.provider === provider));
  }
}
