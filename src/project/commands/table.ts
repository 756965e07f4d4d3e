import { availableParallelism } from 'node:os';

import {
  CommandLine,
  PLACEHOLDERS,
  SOURCE_PARTS,
} from '../../../cartridges/commands/command-line.js';
import type {
  ArgumentDefinition,
  CommandDefinition,
  FileType,
} from '../../../cartridges/commands/definition.js';
import { UrnError } from '../../caps/errors.js';
import { extensionOf, parseType } from '../../caps/shorthand.js';
import { nearest } from '../../events/suggest.js';
import { BUILT_INS } from '../../plan/builtins.js';
import { unknownPlaceholder } from '../../sdk/template.js';
import { isTable, type TomlTable } from '../toml-table.js';

const KEYS =
  'run in out args stdin concurrency timeout lines live resume depends version description'.split(
    ' ',
  );
const NAME = /^[A-Za-z_][\w-]*$/;
const NAMING = 'a name has letters, digits, _ and -, and starts with a letter or _';

/** Reads `[commands.NAME]`. */
export function readCommand(commands: TomlTable, name: string, folder: string): CommandDefinition {
  if (!NAME.test(name)) commands.refuse(name, 'is no name that a machine can use', NAMING);
  if (BUILT_INS.has(name)) commands.refuse(name, 'has the name of a built-in step', 'rename it');
  const table = commands.table(name);
  const misplaced = ['modules', 'cartridges'].find((key) => table.keys.includes(key));
  if (misplaced) table.refuse(misplaced, 'is not a known key', 'move it above the first [table]');
  table.only(KEYS);
  const run = readRun(table);
  const args = table.table('args');
  const lines = table.flag('lines') ?? false;
  const definition: CommandDefinition = {
    name,
    description: table.text('description') ?? `Runs ${run[0]}.`,
    folder,
    run,
    in: readType(table, 'in') ?? { type: 'bytes', extension: 'bin' },
    out: readType(table, 'out') ?? { type: 'text', extension: 'txt' },
    args: Object.fromEntries(args.keys.map((key) => [key, readArgument(args, key)])),
    concurrency: table.count('concurrency') ?? availableParallelism(),
    timeout: table.seconds('timeout'),
    stdin: table.flag('stdin'),
    lines,
    live: table.flag('live') ?? lines,
    resume: table.flag('resume'),
    depends: table.texts('depends') ?? [],
    version: table.text('version'),
  };
  checkPlaceholders(definition, table);
  return definition;
}

function readRun(table: TomlTable): CommandDefinition['run'] {
  const hint = 'write it as in run = ["tr", "a-z", "A-Z"]; for a shell, ["sh", "-c", "…"]';
  if (table.value('run') === undefined) table.refuse(undefined, 'has no `run`', hint);
  if (typeof table.value('run') === 'string') table.refuse('run', 'must be a list of words', hint);
  const [program, ...words] = table.texts('run') ?? [];
  if (!program) table.refuse('run', 'names no program', hint);
  if ([program, ...words].some((word) => word.includes('\0'))) {
    table.refuse('run', "holds a NUL byte, which no program's argument can");
  }
  return [program, ...words];
}

function readType(table: TomlTable, key: string): FileType | undefined {
  const written = table.text(key);
  if (written === undefined) return undefined;
  if (written === 'same' && key !== 'out') table.refuse(key, 'cannot be `same`, as only `out` can');
  try {
    const type = parseType(written);
    const isBinary = type.has('ext') && !type.has('enc');
    return { type: type.isVoid ? 'void' : written, extension: extensionOf(type), isBinary };
  } catch (thrown) {
    if (!(thrown instanceof UrnError)) throw thrown;
    return table.refuse(key, `is wrong: ${thrown.message}`);
  }
}

function readArgument(args: TomlTable, name: string): ArgumentDefinition {
  if (!NAME.test(name)) args.refuse(name, 'is no name that a machine can use', NAMING);
  if (PLACEHOLDERS.includes(name)) args.refuse(name, 'has the name of a placeholder', 'rename it');
  if (!isTable(args.value(name))) return { default: readDefault(args, name) };
  const table = args.table(name).only(['default', 'required', 'type', 'description']);
  const [fallback, required] = [readDefault(table, 'default'), table.flag('required')];
  if (required === true && fallback !== undefined)
    table.refuse('default', 'contradicts `required`');
  if (required === false && fallback === undefined) table.refuse(undefined, 'needs a `default`');
  const file = readType(table, 'type');
  if (file?.type === 'void') table.refuse('type', 'cannot be `void`');
  return { default: fallback, file, description: table.text('description') };
}

function readDefault(table: TomlTable, key: string): string | undefined {
  const value = table.value(key) as string | number | bigint | boolean | object | undefined;
  if (typeof value === 'object') table.refuse(key, 'must be text, a number, true or false');
  return value?.toString();
}

function checkPlaceholders(definition: CommandDefinition, table: TomlTable): void {
  const { run, args, lines } = definition;
  const line = new CommandLine(definition);
  const [isSource, isSink] = [definition.in.type === 'void', definition.out.type === 'void'];
  const hasPlaceholder = line.words[0]!.placeholders.length > 0;
  const usesOne = line.uses('input', 'value') || line.fieldsOf('value').length > 0;
  const unknown = line.placeholders.find(
    ({ name, field }) => name === 'source' && field && !SOURCE_PARTS.includes(field),
  );
  if (unknown) {
    const { hint } = unknownPlaceholder(
      unknown,
      '',
      SOURCE_PARTS.map((part) => `source.${part}`),
    );
    table.refuse('run', `has {${unknown.text}}, which stands for nothing`, hint);
  }
  const clashes: [clash: boolean, key: string, problem: string][] = [
    [hasPlaceholder, 'run', 'must name its program outright, with no placeholder'],
    [
      line.uses('inputs') && usesOne,
      'run',
      'has {inputs} for a sequence, beside {input} or {value} for one value',
    ],
    [line.uses('inputs') && definition.stdin === true, 'stdin', 'cannot be true beside {inputs}'],
    [line.uses('output') && line.uses('outdir'), 'run', 'has both {output} and {outdir}'],
    [
      isSource && (usesOne || line.uses('inputs') || line.fieldsOf('source').length > 0),
      'in',
      'is void, but `run` uses the input',
    ],
    [isSource && definition.out.type === 'same', 'out', 'is `same`, but there is no input'],
    [isSource && isSink, 'out', 'is void, and so is `in`: a cap needs an input or an output'],
    [isSink && line.uses('output', 'outdir'), 'out', 'is void, but `run` writes a result'],
    [lines && (isSink || line.uses('outdir')), 'lines', 'needs a result on stdout or in {output}'],
  ];
  for (const [clash, key, problem] of clashes) if (clash) table.refuse(key, problem);

  // Unknown names in braces are literal, so a typo shows only as an unused argument.
  const braced = [...run.join(' ').matchAll(/\{([\w-]+)\}/g)].map((match) => match[1] ?? '');
  const literal = braced.filter((name) => !line.uses(name));
  for (const name of Object.keys(args)) {
    const typo = line.uses(name) ? undefined : nearest(name, literal);
    if (typo) table.refuse('run', `has {${typo}}, which is no argument`, `did you mean {${name}}?`);
  }
}
