import { resolve } from 'node:path';

import type { CommandDefinition } from '../../../cartridges/commands/definition.js';
import { MAY_SEE_NAMES } from '../../execute/resume/code.js';
import { isFile, withImports } from '../imports.js';
import type { Code } from '../supplier.js';
import { programOf } from './program.js';

/** A word of a script for `sh -c`, and the `>` before it if the script writes to that file. */
const SHELL_WORD = /(>\s*)?(?:"([^"]*)"|'([^']*)'|([^\s"';|&<>()`]+))/g;

/** A command is its definition, its program and every file that its words name. */
export function commandCode(
  definition: CommandDefinition,
  given: Readonly<Record<string, string>>,
): Code {
  const { run, args, folder, lines } = definition;
  const valueOf = (whole: string, name: string): string =>
    name === 'value' || (Object.hasOwn(args, name) && !args[name]?.file)
      ? (given[name] ?? args[name]?.default ?? whole)
      : whole;
  const words = run.slice(1).map((word) => word.replace(/\{([\w-]+)\}/g, valueOf));
  const named = words.flatMap(namesIn).map((name) => resolve(folder, name));
  const files = [programOf(definition) ?? '', ...named].filter(isFile);
  // The folder counts, since a program may read files there that nothing names.
  const text = JSON.stringify({ run, args, folder, lines, in: definition.in, out: definition.out });
  return {
    files: withImports(files),
    text: seesNames(definition) ? `${text} ${MAY_SEE_NAMES}` : text,
  };
}

/** These paths are named after what the command was given. */
function seesNames({ run, args, out }: CommandDefinition): boolean {
  const files = Object.keys(args).filter((name) => args[name]?.file);
  const named = ['input', 'inputs', ...files, ...(out.type === 'same' ? ['output'] : [])];
  return named.some((name) => run.some((word) => word.includes(`{${name}}`)));
}

/** Naming too much only costs work, so `--file=a`, `-fa`, `@a` and `png:a` all count. */
function namesIn(word: string): string[] {
  const inside = [...word.matchAll(SHELL_WORD)].flatMap(([, written, double, single, bare]) =>
    written ? [] : [double ?? single ?? bare ?? ''],
  );
  return [word, ...inside].flatMap((name) => [
    name,
    name.replace(/^(-[^=]*=|-\w|@)/, ''),
    ...name.split(/[=:,]/),
  ]);
}
