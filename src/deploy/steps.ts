import picomatch from 'picomatch';

import { didYouMean } from '../events/suggest.js';
import type { Machine, Step } from '../plan/machine.js';
import type { TomlTable } from '../project/toml-table.js';

/**
 * The steps that a word of the deploy file stands for: by name, by alias or as a glob. One that
 * matches nothing is refused at `key` of `table`.
 */
export function stepsMatching(
  word: string,
  machine: Machine,
  table: TomlTable,
  key: string,
): Step[] {
  // With `bash`, a star also passes the slash in the name of an included machine's step.
  const fits = word === '' ? () => false : picomatch(word, { bash: true });
  const steps = machine.steps.filter(
    ({ name, alias }) => name === word || fits(name) || fits(alias),
  );
  if (steps.length > 0) return steps;
  const names = new Set(machine.steps.flatMap(({ name, alias }) => [name, alias]));
  const hint = didYouMean(
    word,
    names,
    `the steps are ${machine.steps
      .map(({ name }) => name)
      .slice(0, 20)
      .join(', ')}`,
  );
  return table.refuse(
    key,
    key === word ? 'matches no step' : `has \`${word}\`, which matches no step`,
    hint,
  );
}
