import { CapError } from 'capdag/sdk';

import type { CommandDefinition } from './definition.js';

export const PLACEHOLDERS = ['input', 'inputs', 'value', 'output', 'outdir'];

/** What a placeholder stands for in one call. */
export interface Substitution {
  /** One text, except for `{inputs}`. */
  readonly texts: readonly string[];
  /** The text came from the machine's data, and not from whoever wrote the machine or ran it. */
  readonly isData: boolean;
}

type TemplatePart = string | { readonly name: string };

/** The words of `run`, cut once at their placeholders, so that nothing is expanded twice. */
export class Template {
  private readonly words: readonly (readonly TemplatePart[])[];
  private readonly names = new Set<string>();

  constructor({ run, args }: Pick<CommandDefinition, 'run' | 'args'>) {
    const known = [...PLACEHOLDERS, ...Object.keys(args)];
    const placeholder = new RegExp(`\\{(${known.join('|')})\\}`);
    this.words = run.map((word) =>
      word.split(placeholder).map((text, at) => (at % 2 === 0 ? text : { name: text })),
    );
    for (const part of this.words.flat()) if (typeof part !== 'string') this.names.add(part.name);
  }

  uses(...names: string[]): boolean {
    return names.some((name) => this.names.has(name));
  }

  /** The program and its arguments. A word with `{inputs}` is repeated for each item. */
  fill(substitutions: ReadonlyMap<string, Substitution>): string[] {
    let afterDashes = false;
    return this.words.flatMap((parts) => {
      afterDashes ||= parts.length === 1 && parts[0] === '--';
      const repeats = parts.some((part) => typeof part !== 'string' && part.name === 'inputs');
      const length = repeats ? (substitutions.get('inputs')?.texts.length ?? 0) : 1;
      return Array.from({ length }, (_, item) => fillWord(parts, substitutions, item, afterDashes));
    });
  }
}

function fillWord(
  parts: readonly TemplatePart[],
  substitutions: ReadonlyMap<string, Substitution>,
  item: number,
  afterDashes: boolean,
): string {
  let word = '';
  // The data that starts the word. Empty data counts too, since it lets the next part come first.
  let leader: string | undefined;
  for (const part of parts) {
    if (typeof part === 'string') {
      word += part;
      continue;
    }
    const substitution = substitutions.get(part.name);
    const text = substitution?.texts[part.name === 'inputs' ? item : 0] ?? '';
    if (text.includes('\0')) {
      const message = `{${part.name}} holds a NUL byte, which no program's argument can`;
      throw new CapError(message, { code: 'NUL_IN_ARGUMENT', hint: AS_A_FILE });
    }
    if (word === '' && substitution?.isData) leader = part.name;
    word += text;
  }
  if (leader === undefined || afterDashes || !word.startsWith('-')) return word;
  const shown = JSON.stringify(word.slice(0, 60));
  throw new CapError(`{${leader}} gives ${shown}, which the program could take for an option`, {
    code: 'LEADING_DASH',
    hint: `in \`run\`, put "--" before it, or join it to its option, as in "--name={${leader}}"`,
  });
}

const AS_A_FILE = 'pass the data on stdin, or as a file with {input} or an argument with a `type`';

export function tooLong(): CapError {
  const message = "the command's arguments are longer than the system allows";
  const hint = `${AS_A_FILE}; give {inputs} fewer items`;
  return new CapError(message, { code: 'ARGUMENTS_TOO_LONG', hint });
}
