import { checkValue } from '../../caps/media.js';
import type { Problems } from '../../notation/problems.js';
import { code, refusal } from '../../notation/refuse.js';
import type { FlatStep } from './inline.js';
import type { Definitions } from './look-up.js';

/** Checks a step's constants against the media definitions of their arguments, where there are any. */
export function constantChecker(
  definitions: Definitions,
  problems: Problems,
): (step: FlatStep) => void {
  /** By argument type. Includes can repeat one constant many times. */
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
