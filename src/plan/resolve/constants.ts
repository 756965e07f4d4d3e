import { checkValue } from '../../caps/media.js';
import type { Problems } from '../../notation/problems.js';
import { code, refusal } from '../../notation/refuse.js';
import type { FlatStep } from './inline.js';
import type { Definitions } from './look-up.js';

/** Checks a step's constants against the media definitions of their arguments, where there are any. */
export function constantChecker(definitions: Definitions, problems: Problems): (step: FlatStep) => void {
  /** By argument type. Includes can repeat one constant many times. */
  const passed = new Map<string, Set<string>>();
  return ({ alias, bindings }) => {
    for (const { arg, members } of bindings) {
      const constants = members.filter((member) => member.kind === 'constant');
      const media = constants.length > 0 && definitions.media(arg.urn);
      if (!media) continue;
      const known = passed.get(arg.urn.toString()) ?? new Set();
      passed.set(arg.urn.toString(), known);
      for (const { canonical, at } of constants) {
        const reason = known.has(canonical) ? undefined : checkValue(media, JSON.parse(canonical));
        if (reason === undefined) {
          known.add(canonical);
          continue;
        }
        const message = `${code(arg.name)} of ${code(alias)} cannot take this value: ${reason}`;
        const hint = `give it a value of ${code(arg.urn)}`;
        problems.add(refusal('ConstantFailsValidation', at, message, hint));
      }
    }
  };
}
