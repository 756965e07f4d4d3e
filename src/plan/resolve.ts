import type { MediaUrn } from '../caps/media-urn.js';
import { checkValue } from '../caps/media.js';
import { checking, type Problems } from '../notation/problems.js';
import { code, refusal } from '../notation/refuse.js';
import { includedBy, type LoadedMachine } from './load.js';
import type { Machine } from './machine.js';
import { assemble } from './resolve/assemble.js';
import { bindWirings } from './resolve/bind.js';
import { draftWirings } from './resolve/draft.js';
import { type InlinedStep, inline } from './resolve/inline.js';
import type { Definitions } from './resolve/look-up.js';
import { checkSize } from './resolve/size.js';

export type { Definitions };

/**
 * Looks up every name, types every node, binds every member and inlines every include.
 * `inputTypes` narrows inputs for one run; it changes types downstream, and never a binding.
 * With `given`, errors are added to it, and a machine that has any must not be run.
 */
export function resolveMachine(
  loaded: LoadedMachine,
  definitions: Definitions,
  inputTypes?: ReadonlyMap<string, MediaUrn>,
  given?: Problems,
): Machine {
  return checking(given, (problems) => {
    checkSize(loaded);
    /** `undefined` for a machine that has errors. */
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
      const state = { problems, inexact: new Set<string>(), orphans: new Set<string>() };
      const drafts = draftWirings(machine, included, definitions, state);
      const inlined = inline(bindWirings(drafts, state), state);
      inlined.steps.forEach(checkConstants);
      return assemble(inlined, problems, types);
    }

    return resolve(loaded, inputTypes);
  });
}

/** Checks a step's constants against the media definitions of their arguments, where there are any. */
function constantChecker(
  definitions: Definitions,
  problems: Problems,
): (step: InlinedStep) => void {
  /** A cache by argument type, since includes can repeat one constant many times. */
  const reasons = new Map<string, Map<string, string | undefined>>();
  return ({ alias, bindings }) => {
    for (const { arg, members } of bindings) {
      const constants = members.filter((member) => member.kind === 'constant');
      const media = constants.length > 0 && definitions.media(arg.urn);
      if (!media) continue;
      const known = reasons.get(arg.urn.toString()) ?? new Map<string, string | undefined>();
      reasons.set(arg.urn.toString(), known);
      for (const { canonical, at } of constants) {
        if (!known.has(canonical)) known.set(canonical, checkValue(media, JSON.parse(canonical)));
        const reason = known.get(canonical);
        if (reason === undefined) continue;
        const message = `${code(arg.name)} of ${code(alias)} cannot take this value: ${reason}`;
        const hint = `give it a value of ${code(arg.urn)}`;
        problems.add(refusal('ConstantFailsValidation', at, message, hint));
      }
    }
  };
}
