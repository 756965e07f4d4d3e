import { minimatch } from 'minimatch';

import { didYouMean } from '../events/suggest.js';
import type { LoadedMachine } from '../plan/load.js';
import { checkSize } from '../plan/resolve/size.js';
import type { TomlTable } from '../project/toml-table.js';
import type { Group } from './groups.js';

/** The names by which a deploy file can refer to a step. */
export interface StepNames {
  readonly name: string;
  readonly alias: string;
}

/** A step before its cap is looked up. `cap` is an alias or a URN. */
interface WiredStep extends StepNames {
  readonly cap?: string;
}

const SHOWN_STEPS = 20;

/**
 * The steps that a word of the deploy file stands for: by name, by alias or as a glob. One that
 * matches nothing is refused at `key` of `table`.
 */
export function stepsMatching<T extends StepNames>(
  word: string,
  all: readonly T[],
  table: TomlTable,
  key: string,
): T[] {
  const fits = matcher(word);
  const steps = all.filter(({ name, alias }) => fits(name) || fits(alias));
  if (steps.length > 0) return steps;
  const known = new Set(all.flatMap(({ name, alias }) => [name, alias]));
  const listed = all.slice(0, SHOWN_STEPS).map(({ name }) => name);
  const hint = didYouMean(word, known, `the steps are ${listed.join(', ')}`);
  const problem = key === word ? 'matches no step' : `has \`${word}\`, which matches no step`;
  return table.refuse(key, problem, hint);
}

/** The steps that a group's `nodes` stand for. */
export function stepsOf<T extends StepNames>({ nodes, table }: Group, all: readonly T[]): T[] {
  return nodes.flatMap((word) => stepsMatching(word, all, table, 'nodes'));
}

/**
 * The machine's steps, before its caps are looked up. Which step of an included machine makes which
 * target is not known yet, so each target is listed as a step too.
 */
export function wiredSteps(loaded: LoadedMachine): WiredStep[] {
  checkSize(loaded);
  const walk = (machine: LoadedMachine, prefix: string): WiredStep[] => {
    const uses = new Map<string, number>();
    return machine.wirings.flatMap(({ step: { text: alias }, targets }): WiredStep[] => {
      const header = machine.headers.get(alias);
      const names = targets.map(({ node }) => prefix + node.text);
      if (header === undefined || header.kind === 'cap') {
        return [{ name: names[0] ?? alias, alias, cap: header?.urn.toString() ?? alias }];
      }
      const use = (uses.get(alias) ?? 0) + 1;
      uses.set(alias, use);
      const inner = machine.includes.get(header) as LoadedMachine;
      const made = names.map((name) => ({ name, alias: name }));
      return [...made, ...walk(inner, `${prefix}${alias}#${use}/`)];
    });
  };
  return walk(loaded, '');
}

export function matcher(word: string): (name: string) => boolean {
  const fits = (name: string): boolean => minimatch(flat(name), flat(word), { nocomment: true });
  return (name) => name === word || fits(name);
}

/** In the name of an included step, `*` matches a slash too. */
function flat(name: string): string {
  return name.replaceAll('/', '\0');
}
