import { dirname } from 'node:path';

import type { CommandDefinition } from '../../../cartridges/commands/definition.js';
import { variablesNamedBy, workingFolder } from '../../../cartridges/commands/environment.js';
import { isPython } from '../../module-host/greeting.js';
import type { WiringStatement } from '../../notation/syntax.js';
import { everyMachine, type LoadedMachine } from '../../plan/load.js';
import { Template } from '../../sdk/template.js';
import { ShellScanner } from '../code/shell.js';
import { missingProgram, programOf } from '../commands/program.js';
import { CommandProvider } from '../commands/provider.js';
import { scriptAt } from '../commands/shell-script.js';
import { pythonOf } from '../config.js';
import type { Host } from '../host.js';
import { type Need, stateOf } from './need.js';
import { pythonNeeds } from './python.js';

const OF_THE_SHELL = new Set(
  `alias break case cd command continue declare do done echo esac eval exec exit export false fi for
   function getopts let local mapfile popd printf pushd pwd read readonly return set shift shopt
   source test trap true type typeset ulimit umask unset wait . :`.split(/\s+/),
);

/** The programs and variables that a machine's steps name. It starts nothing. */
export function stepNeeds(root: LoadedMachine, { catalog, files }: Host): Need[] {
  const ofSteps = [...everyMachine(root)].flatMap((machine) =>
    machine.wirings.flatMap((wiring) => {
      const header = machine.headers.get(wiring.step.text);
      if (header?.kind === 'machine') return [];
      const cap = header
        ? catalog.byUrn(header.urn)
        : (catalog.inMachine(machine, wiring.step.text) ?? catalog.serving(wiring.step.text));
      const provider = cap && catalog.providerOf(cap);
      if (provider?.kind === 'bundled' && cap!.aliases.includes('fetch')) return fetchNeeds(wiring);
      if (!(provider instanceof CommandProvider)) return [];
      return provider.definitions
        .filter(({ name }) => cap!.aliases.includes(name))
        .flatMap(commandNeeds);
    }),
  );
  // A module may read a secret, or it may be meant for another machine.
  const declared = files.secrets.filter((name) => !ofSteps.some((need) => need.name === name));
  return [...ofSteps, ...declared.map((name) => variable(name, 'secrets', false))];
}

/** Every module is loaded for every run, so a machine needs the imports of all. It starts Python. */
export async function moduleNeeds(
  root: LoadedMachine,
  { files }: Host,
  signal: AbortSignal,
): Promise<Need[]> {
  const needs: Need[] = [];
  for (const config of [...files.own, ...files.brought]) {
    const modules = config.modules.filter(isPython);
    if (modules.length === 0) continue;
    const program = pythonOf(config, dirname(root.source.name));
    const { python, imports, variables } = await pythonNeeds(program, modules, signal);
    needs.push(
      python,
      ...imports,
      ...variables.map(({ name, file, isSure }) => variable(name, file, isSure)),
    );
  }
  return needs;
}

/** Each once, with all who need it, and those that are missing first. */
export function merged(needs: readonly Need[]): Need[] {
  const rank = ({ state }: Need): number => ['missing', 'unsure', 'found'].indexOf(state);
  const all = new Map<string, Need>();
  for (const need of needs.toSorted((a, b) => rank(a) - rank(b))) {
    const key = [need.kind, need.name, need.state === 'found'].join();
    const first = all.get(key) ?? need;
    all.set(key, { ...first, neededBy: [...new Set([...first.neededBy, ...need.neededBy])] });
  }
  return [...all.values()];
}

function commandNeeds(definition: CommandDefinition): Need[] {
  const { name: cap, run } = definition;
  const program = (name: string, isSure: boolean): Need => {
    const alone = { ...definition, run: [name] } as const;
    const path = programOf(alone);
    const detail = path ?? missingProgram(alone).hint!;
    return { kind: 'program', name, state: stateOf(!!path, isSure), neededBy: [cap], detail };
  };
  const script = run[scriptAt(run) ?? -1] ?? '';
  const inScript = new ShellScanner(script, '', workingFolder(definition)).commands
    .map(({ words }) => words[0]?.text ?? '')
    .filter((name) => /^[\w./][\w./+-]*$/.test(name) && !OF_THE_SHELL.has(name))
    .filter((name) => !script.includes(`${name}()`));
  const variables = Object.values(variablesNamedBy(definition)).flat();
  return [
    program(run[0], true),
    ...inScript.map((name) => program(name, false)),
    ...variables.map((name) => variable(name, cap, true)),
  ];
}

function fetchNeeds({ sources, step }: WiringStatement): Need[] {
  const texts = sources.flatMap(({ member }) => (member.kind === 'constant' ? member.text : []));
  return texts
    .flatMap((text) => new Template(text).placeholders)
    .flatMap(({ name, field }) =>
      // `fetch` refuses a secret that is empty.
      name === 'env' && field ? variable(field, step.text, true, !!process.env[field]?.trim()) : [],
    );
}

function variable(
  name: string,
  by: string,
  isSure: boolean,
  isSet = Object.hasOwn(process.env, name),
): Need {
  const detail = isSet ? '' : 'set it before capdag starts, or for one run';
  return { kind: 'variable', name, state: stateOf(isSet, isSure), neededBy: [by], detail };
}
