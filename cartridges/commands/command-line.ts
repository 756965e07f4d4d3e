import { CapError, type Placeholder, Template } from 'capdag/sdk';

import type { CommandDefinition } from './definition.js';

export const PLACEHOLDERS = ['input', 'inputs', 'value', 'output', 'outdir'];
export const SOURCE_PARTS = ['path', 'dir', 'name', 'stem', 'ext'];

/** What a placeholder stands for in one call. */
export interface Substitution {
  /** One text, except for `{inputs}`. */
  readonly texts: readonly string[];
  /** The text came from the machine's data, and not from whoever wrote the machine or ran it. */
  readonly isData: boolean;
}

/** Whether this is `{value.FIELD}` or `{source.PART}`, and not code such as Python's `{value.upper()}`. */
function hasField({ name, field }: Placeholder): boolean {
  return (name === 'value' || name === 'source') && field !== undefined && !field.endsWith(')');
}

/** The words of `run`. Braces around any other name are plain text, as awk and jq need. */
export class CommandLine {
  readonly words: readonly Template[];
  readonly placeholders: readonly Placeholder[];
  private readonly texts: ReadonlySet<string>;
  private readonly fields: Partial<Record<string, readonly string[]>> = {};

  constructor({ run, args, secrets = [] }: Pick<CommandDefinition, 'run' | 'args' | 'secrets'>) {
    const isKnown = (each: Placeholder): boolean =>
      hasField(each) ||
      PLACEHOLDERS.includes(each.text) ||
      Object.hasOwn(args, each.text) ||
      secrets.some((name) => each.text === `env.${name}`);
    this.words = run.map((word) => new Template(word, isKnown));
    this.placeholders = this.words.flatMap(({ placeholders }) => placeholders);
    this.texts = new Set(this.placeholders.map(({ text }) => text));
  }

  /** Whether a word has one of these, as it is written between its braces. */
  uses(...texts: string[]): boolean {
    return texts.some((text) => this.texts.has(text));
  }

  /** The fields of `{value.FIELD}`, the parts of `{source.PART}`, or the names of `{env.NAME}`. */
  fieldsOf(of: 'value' | 'source' | 'env'): readonly string[] {
    return (this.fields[of] ??= this.placeholders.flatMap(({ name, field }) =>
      name === of && field ? [field] : [],
    ));
  }

  /** The program and its arguments. A word with `{inputs}` is repeated for each item. */
  fill(substitutions: ReadonlyMap<string, Substitution>): string[] {
    let afterDashes = false;
    const filled: string[] = [];
    for (const word of this.words) {
      afterDashes ||= word.text === '--';
      const length = word.uses('inputs') ? (substitutions.get('inputs')?.texts.length ?? 0) : 1;
      for (let item = 0; item < length; item++)
        filled.push(fillWord(word, substitutions, item, afterDashes));
    }
    return filled;
  }
}

function fillWord(
  template: Template,
  substitutions: ReadonlyMap<string, Substitution>,
  item: number,
  afterDashes: boolean,
): string {
  // The data that starts the word. Empty data counts too, since it lets the next part come first.
  let leader: string | undefined;
  const word = template.fill(({ text: name }, before) => {
    const substitution = substitutions.get(name);
    const text = substitution?.texts[name === 'inputs' ? item : 0] ?? '';
    if (text.includes('\0')) {
      const message = `{${name}} holds a NUL byte, which no program's argument can`;
      throw new CapError(message, { code: 'NUL_IN_ARGUMENT', hint: AS_A_FILE });
    }
    if (before === '' && substitution?.isData) leader = name;
    return text;
  });
  if (leader === undefined || afterDashes || !word.startsWith('-')) return word;
  const shown = JSON.stringify(word.slice(0, 60));
  throw new CapError(`{${leader}} gives ${shown}, which the program could take for an option`, {
    code: 'LEADING_DASH',
    hint: `in the command, put "--" before it, or join it to its option, as in "--name={${leader}}"`,
  });
}

const AS_A_FILE = 'pass the data on stdin, or as a file with {input} or an argument with a `type`';

export function tooLong(): CapError {
  const message = "the command's arguments are longer than the system allows";
  const hint = `${AS_A_FILE}; give {inputs} fewer items`;
  return new CapError(message, { code: 'ARGUMENTS_TOO_LONG', hint });
}
