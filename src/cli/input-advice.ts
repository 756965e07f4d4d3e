import { existsSync } from 'node:fs';

import { unsplitAdvice } from '../report/advice.js';
import type { Prepared } from '../run/prepare.js';

/** Notes on inputs that are valid but probably a mistake. They come first, as a run may never end. */
export function inputAdvice({ plan, inputs, pairings }: Prepared): string[] {
  const pathsAsText = inputs.flatMap(({ name, parts: [part] }) =>
    part?.kind === 'text' &&
    typeof part.text === 'string' &&
    /^[^\n]{1,1000}\.\w+$/.test(part.text) &&
    existsSync(part.text)
      ? [
          `note: \`${name}\` is the text ${part.text}; for that file, pass --input ${name}=@${part.text}`,
        ]
      : [],
  );
  const unbound = plan.machine.inputs.length > inputs.length;
  const byPosition = pairings.flatMap(({ note }) => note ?? []);
  return [...pathsAsText, ...byPosition, ...(unbound ? [] : unsplitAdvice(plan))];
}
