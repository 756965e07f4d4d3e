import type { MediaUrn } from '../caps/media-urn.js';
import { asIncluded, type LoadedMachine } from './load.js';
import type { Machine } from './machine.js';
import { assemble } from './resolve/assemble.js';
import { bindWirings } from './resolve/bind.js';
import { constantChecker } from './resolve/constants.js';
import { draftWirings } from './resolve/draft.js';
import { inline } from './resolve/inline.js';
import type { Definitions } from './resolve/look-up.js';
import { checkSize } from './resolve/size.js';

export type { Definitions };

/**
 * Looks up every name, types every node, binds every member and inlines every include.
 * `inputTypes` narrows inputs for one run; it changes types downstream, and never a binding.
 */
export function resolveMachine(
  loaded: LoadedMachine,
  definitions: Definitions,
  inputTypes?: ReadonlyMap<string, MediaUrn>,
): Machine {
  checkSize(loaded);
  const resolved = new Map<LoadedMachine, Machine>();
  const checkConstants = constantChecker(definitions);

  function resolve(machine: LoadedMachine, given?: ReadonlyMap<string, MediaUrn>): Machine {
    const included = new Map<string, Machine>();
    for (const [header, inner] of machine.includes) {
      if (!resolved.has(inner))
        resolved.set(
          inner,
          asIncluded(header, () => resolve(inner)),
        );
      included.set(header.alias.text, resolved.get(inner)!);
    }
    const flat = inline(bindWirings(draftWirings(machine, included, definitions)));
    flat.steps.forEach(checkConstants);
    return assemble(flat, given);
  }

  return resolve(loaded, inputTypes);
}
