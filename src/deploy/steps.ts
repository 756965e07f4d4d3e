import picomatch from 'picomatch';

import { didYouMean } from '../events/suggest.js';
import type { LoadedMachine } from '../plan/load.js';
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
  const fits = matcher(word);
  const steps = machine.steps.filter(({ name, alias }) => fits(name) || fits(alias));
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

/** The caps, by alias or URN, of the steps that a word stands for, before any cap is looked up. */
export function wiringsMatching(word: string, loaded: LoadedMachine): string[] {
  const fits = matcher(word);
  const walk = (machine: LoadedMachine, nameOf: (node: string) => string): string[] => {
    const uses = new Map<string, number>();
    return machine.wirings.flatMap(({ step: { text: alias }, targets }) => {
      const header = machine.headers.get(alias);
      if (header === undefined || header.kind === 'cap') {
        const isMeant = fits(alias) || (targets[0] && fits(nameOf(targets[0].node.text)));
        return isMeant ? [header?.urn.toString() ?? alias] : [];
      }
      const use = (uses.get(alias) ?? 0) + 1;
      uses.set(alias, use);
      const inner = machine.includes.get(header) as LoadedMachine;
      return walk(inner, (node) => nameOf(`${alias}#${use}/${node}`));
    });
  };
  return walk(loaded, (node) => node);
}

export function matcher(word: string): (name: string) => boolean {
  // With `bash`, a star also passes the slash in the name of an included machine's step.
  const fits = word === '' ? () => false : picomatch(word, { bash: true });
  return (name) => name === word || fits(name);
}
