import { basename } from 'node:path';

import { CommandLine } from '../../../cartridges/commands/command-line.js';
import type { CommandDefinition } from '../../../cartridges/commands/definition.js';
import { sourceParts } from '../../../cartridges/commands/source-parts.js';
import { usage } from '../../events/failure.js';
import { BUILT_INS } from '../../plan/builtins.js';
import { fieldsOf } from '../../sdk/fields.js';
import type { Item } from '../../values/item.js';
import { scriptAt, withOwnVariables, withParameters } from './shell-script.js';

/** GNU parallel's placeholders, and what stands for each here. */
const OF_PARALLEL: Readonly<Record<string, string>> = {
  '{.}': '{source.dir}/{source.stem}',
  '{/}': '{source.name}',
  '{//}': '{source.dir}',
  '{/.}': '{source.stem}',
};

/** A placeholder of `--name` within a path. Left as it is, it would give all items one file. */
const PART_OF_NAME = /(?<!\$)(?<=\/|(?=\{\w+\}[./]))\{(dir|name|stem|ext)\}/;

/** What `capdag each` runs: a machine of one step, and the `capdag.toml` that defines its command. */
export interface OneCommand {
  readonly machine: string;
  readonly config: string;
  readonly run: CommandDefinition['run'];
  /** Those of `--name`, in which a line may be written as it is in the command. */
  readonly names: readonly string[] | undefined;
}

/** As the flags of `each`. */
export interface OneCommandOptions {
  readonly name?: readonly string[];
  readonly pipe?: boolean;
  readonly okExit?: readonly number[];
  readonly depends?: readonly string[];
  readonly jobs?: number;
  readonly retry?: number;
  readonly rate?: number;
  readonly timeout?: number;
  /** Those of the folder's own capdag.toml. */
  readonly secrets?: readonly string[] | undefined;
}

export function oneCommand(
  typed: CommandDefinition['run'],
  isOverFiles: boolean,
  flags: OneCommandOptions,
): OneCommand {
  const run = wordsOf(typed, isOverFiles ? '{source.path}' : '{value}', flags);
  const line = new CommandLine({ run, args: {} });
  const name = nameFor(run[0]);
  const keys = {
    run,
    out: line.uses('output', 'outdir')
      ? (extensionIn(flags.name?.[0]) ?? (isOverFiles ? 'same' : 'text'))
      : undefined,
    stdin: flags.pipe === true,
    ok_exit: flags.okExit,
    depends: flags.depends,
    concurrency: flags.jobs,
    // Whoever asks a one-liner to resume means it for lines too.
    resume: line.uses('value') ? true : undefined,
  };
  // A JSON string, number or array of strings is also TOML, once DEL is escaped.
  const settings = Object.entries(keys).flatMap(([key, value]) =>
    value === undefined ? [] : `${key} = ${tomlOf(value)}\n`,
  );
  const policies = (['retry', 'rate', 'timeout'] as const).flatMap((key) =>
    flags[key] === undefined ? [] : `${key}=${flags[key]}`,
  );
  const policy = policies.length > 0 ? `{${policies.join(', ')}}` : '';
  return {
    machine: `item -> ${name}${policy} -> out\n`,
    config: `${flags.secrets?.length ? `secrets = ${tomlOf(flags.secrets)}\n\n` : ''}[commands.${name}]\n${settings.join('')}`,
    run,
    names: flags.name?.map((each) =>
      isOverFiles ? each : each.replace(/\{(?:value(?=(\.[^{}]*)?\})|(?=\}))/g, '{item'),
    ),
  };
}

/** The words for one item, to be shown. Scratch files have no names yet, so `{output}` is the result's path. */
export function commandFor(
  { run }: OneCommand,
  item: Item,
  resultPath: string | undefined,
): string[] {
  const line = new CommandLine({ run, args: {} });
  const all = new Map(
    line.fieldsOf('source').length > 0 ? sourceParts(item.source?.path, process.cwd()) : [],
  );
  for (const { name, field, text } of line.placeholders.filter((each) => !all.has(each.text))) {
    let shown = (name === 'output' ? resultPath : undefined) ?? `{${text}}`;
    if (name === 'value')
      shown = field ? fieldsOf(item.bytes().toString())(field) : item.bytes().toString();
    all.set(text, { texts: [shown], isData: name === 'value' });
  }
  return line.fill(all);
}

function tomlOf(value: unknown): string {
  return Array.isArray(value)
    ? `[${value.map(tomlOf).join(', ')}]`
    : JSON.stringify(value).replaceAll('\x7f', '\\u007f');
}

function wordsOf(
  [program, ...typed]: CommandDefinition['run'],
  item: string,
  { pipe, secrets }: OneCommandOptions,
): CommandDefinition['run'] {
  if (/\{\}|\s.*[|<>;&{]|^[^/]*\s[^/]*$/.test(program)) {
    throw usage(
      `${program} is no program's name`,
      "the program and each of its words stand apart; for a shell, write -- sh -c '…'",
    );
  }
  for (const [theirs, ours] of Object.entries(OF_PARALLEL)) {
    if (program !== 'jq' && typed.some((word) => word.includes(theirs)))
      throw usage(`${theirs} stands for nothing here`, `write ${ours}`);
  }
  const script = scriptAt([program, ...typed]);
  const words = typed.map((word, at) => {
    const isScript = at + 1 === script;
    // Code in other languages has braces of its own.
    const [slip, part] = ((isScript || !/\s/.test(word)) && PART_OF_NAME.exec(word)) || [];
    if (slip && item !== '{value}' && program !== 'jq')
      throw usage(`${slip} stands for something only in --name`, `write {source.${part}}`);
    return (isScript ? withOwnVariables(word) : word).replaceAll('{}', item);
  });
  const namesItem = new CommandLine({ run: [program, ...words], args: {} }).placeholders.some(
    ({ name }) => !name.startsWith('out'),
  );
  // The first word after a script is the shell's own name, and not a parameter.
  const own = script === words.length ? [...words, 'sh'] : words;
  const all = namesItem || pipe ? own : [...own, item];
  return [program, ...(script === undefined ? all : withParameters(all, script - 1, secrets))];
}

function nameFor(program: string): string {
  const name = basename(program)
    .replace(/\.\w+$/, '')
    .replace(/[^\w-]/g, '-');
  return /^[A-Za-z]/.test(name) && !BUILT_INS.has(name) && !['item', 'out'].includes(name)
    ? name
    : 'command';
}

/** As a TYPE: the dot keeps `.text` or `.same` from meaning anything else. */
function extensionIn(name: string | undefined): string | undefined {
  return /\.[a-z0-9][a-z0-9+_-]*$/i.exec(name ?? '')?.[0];
}
