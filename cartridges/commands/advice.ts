import { basename } from 'node:path';

import type { CommandDefinition } from './definition.js';
import { PLACEHOLDERS } from './template.js';

const SHELL_WORD = /^(\|\|?|&&|\d?>>?|<|2>&1)$|^~\/|^\$\{?[A-Z_]+\}?(\/|$)|(^|\/)\*\.\w+$/;
const BRACED = /^\{[\w./#]*\}(\.\w+)?$/;

/** A guess at why a command failed, from what its `run` expects a shell or GNU parallel to do. */
export function adviceOn(
  { run: [program, ...words], args }: CommandDefinition,
  status: number | undefined,
  said: readonly string[],
): string | undefined {
  if (/^([ef]?grep|rg)$/.test(basename(program)) && status === 1 && said.length === 0) {
    return `${program} ends so when nothing matches; the bundled \`grep\` does not`;
  }
  // Such words are often meant as they stand, so only one that the program complains of counts.
  const refused = words.filter((word) => said.some((line) => line.includes(word)));
  const forShell = refused.find((word) => SHELL_WORD.test(word));
  if (forShell !== undefined) {
    return `no shell reads \`run\`, so ${forShell} was passed as it is; for one, write ["sh", "-c", "…"]`;
  }
  const known = [...PLACEHOLDERS, ...Object.keys(args)].map((name) => `{${name}}`);
  const braced = refused.find(
    (word) => BRACED.test(word) && !known.some((it) => word.includes(it)),
  );
  return braced && `${braced} was passed as it is; the placeholders are ${known.join(', ')}`;
}
