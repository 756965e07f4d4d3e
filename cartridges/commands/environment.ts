import { resolve } from 'node:path';

import { CapError, Template } from 'capdag/sdk';

import { CommandLine } from './command-line.js';
import type { CommandDefinition } from './definition.js';

export function workingFolder({ folder, cwd = '.' }: CommandDefinition): string {
  return resolve(folder, cwd);
}

/** A value of `env`, in which only `{env.NAME}` is a placeholder. */
function envTemplate(text: string): Template {
  return new Template(text, (each) => /^env\.\w+$/.test(each.text));
}

/** What `env` adds. `valueOf` gives a variable of this process. */
export function ownVariables(
  { env = {} }: CommandDefinition,
  valueOf: (name: string) => string,
): Record<string, string> {
  const entries = Object.entries(env).map(
    ([name, text]) => [name, envTemplate(text).fill(({ field }) => valueOf(field!))] as const,
  );
  return Object.fromEntries(entries);
}

/** The names in `{env.NAME}`, by the key that has them. */
export function variablesNamedBy(
  definition: CommandDefinition,
): Record<'run' | 'env', readonly string[]> {
  const env = Object.values(definition.env ?? {}).flatMap((text) =>
    envTemplate(text).placeholders.map(({ field }) => field!),
  );
  return { run: new CommandLine(definition).fieldsOf('env'), env };
}

/** The value of `{env.NAME}`. */
export function requireVariable(name: string): string {
  const value = process.env[name];
  if (typeof value === 'string') return value;
  throw new CapError(`{env.${name}} stands for a variable that is not set`, {
    class: 'user',
    code: 'VARIABLE_NOT_SET',
    hint: `set ${name} where this step runs`,
  });
}
