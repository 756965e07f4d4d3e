import type { MediaUrn } from '../caps/media-urn.js';
import { checking, type Problems } from '../notation/problems.js';
import { includedBy, type LoadedMachine } from './load.js';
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
 * With `given`, errors are noted there, and a machine that has any is good for nothing.
 */
export function resolveMachine(
  loaded: LoadedMachine,
  definitions: Definitions,
  inputTypes?: ReadonlyMap<string, MediaUrn>,
  given?: Problems,
): Machine {
  return checking(given, (problems) => {
    checkSize(loaded);
    /** Nothing for one that has errors. */
    const resolved = new Map<LoadedMachine, Machine | undefined>();
    const checkConstants = constantChecker(definitions, problems);

    function resolve(machine: LoadedMachine, types?: ReadonlyMap<string, MediaUrn>): Machine {
      const included = new Map<string, Machine | undefined>();
      for (const [header, inner] of machine.includes) {
        if (!resolved.has(inner)) {
          const before = problems.count;
          const result = problems.within(includedBy(header), () => resolve(inner));
          resolved.set(inner, problems.count > before ? undefined : result);
        }
        included.set(header.alias.text, resolved.get(inner));
      }
      const findings = { problems, inexact: new Set<string>(), orphans: new Set<string>() };
      const drafts = draftWirings(machine, included, definitions, findings);
      const flat = inline(bindWirings(drafts, findings));
      flat.steps.forEach(checkConstants);
      return assemble(flat, problems, types);
    }

    return resolve(loaded, inputTypes);
  });
}
