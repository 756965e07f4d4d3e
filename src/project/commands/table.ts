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
import { ARGUMENT_KEYS, COMMAND_KEYS, CONFIG_KEYS, VARIABLE_VALUE } from '../config-keys.js';
import { isTable, type TomlTable } from '../toml-table.js';

/** Reads `[commands.NAME]`. `secrets` are the variables that its `run` may name. */
export function readCommand(
  commands: TomlTable,
  name: string,
  folder: string,
  secrets: readonly string[] = [],
): CommandDefinition {
  if (BUILT_INS.has(name)) commands.refuse(name, 'has the name of a built-in step', 'rename it');
  const table = commands.table(name);
  const misplaced = table.keys.find((key) => key in CONFIG_KEYS && !(key in COMMAND_KEYS));
  if (misplaced) table.refuse(misplaced, 'is not a known key', 'move it above the first [table]');
  const values = table.read(COMMAND_KEYS);
  const { args, lines = false, timeout, stdin, resume, version, cwd } = values;
  const run = values.run as [string, ...string[]];
  const env = values.env.keys.map(
    (key) => [key, `${VARIABLE_VALUE.read(values.env, key)}`] as const,
  );
  for (const [key, texts] of Object.entries({ run, env: env.flat(), cwd: [cwd ?? ''] })) {
    if (texts.some((text) => text.includes('\0')))
      table.refuse(key, 'holds a NUL byte, which no program can be given');
  }
  const definition: CommandDefinition = {
    name,
    description: values.description ?? `Runs ${run[0]}.`,
    folder,
    cwd,
    env: env.length > 0 ? Object.fromEntries(env) : undefined,
    secrets,
    okExit: values.ok_exit,
    run,
    in: readType(table, 'in', values.in) ?? { type: 'bytes', extension: 'bin' },
    out: readType(table, 'out', values.out) ?? { type: 'text', extension: 'txt' },
    args: Object.fromEntries(args.keys.map((key) => [key, readArgument(args, key)])),
    concurrency: values.concurrency ?? availableParallelism(),
    timeout,
    stdin,
    lines,
    live: values.live ?? lines,
    resume,
    depends: values.depends ?? [],
    version,
  };
  checkPlaceholders(definition, table);
  return definition;
}

function readType(
  table: TomlTable,
  key: string,
  written: string | undefined,
): FileType | undefined {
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
  if (PLACEHOLDERS.includes(name)) args.refuse(name, 'has the name of a placeholder', 'rename it');
  if (!isTable(args.value(name)))
    return { default: ARGUMENT_KEYS.default.read(args, name)?.toString() };
  const table = args.table(name);
  const { default: fallback, required, type, description } = table.read(ARGUMENT_KEYS);
  if (required === true && fallback !== undefined)
    table.refuse('default', 'contradicts `required`');
  if (required === false && fallback === undefined) table.refuse(undefined, 'needs a `default`');
  const file = readType(table, 'type', type);
  if (file?.type === 'void') table.refuse('type', 'cannot be `void`');
  return { default: fallback?.toString(), file, description };
}

function checkPlaceholders(definition: CommandDefinition, table: TomlTable): void {
  const { run, args, lines, cwd = '', env = {} } = definition;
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
    [line.uses('inputs') && definition.stdin === true, 'stdin', 'cannot be set beside {inputs}'],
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

  for (const [key, texts] of Object.entries({ cwd: [cwd], env: Object.values(env) })) {
    const { placeholders } = new CommandLine({ run: ['', ...texts], args });
    if (placeholders.length === 0) continue;
    const hint =
      'what differs from call to call goes in `run`, as in ["env", "NAME={value}", …] or ["make", "-C", "{source.dir}"]';
    table.refuse(key, `cannot have {${placeholders[0]!.text}}`, hint);
  }

  // Unknown names in braces are literal, so a typo shows only as an unused argument.
  const braced = [...run.join(' ').matchAll(/\{([\w-]+)\}/g)].map((match) => match[1] ?? '');
  const literal = braced.filter((name) => !line.uses(name));
  for (const name of Object.keys(args)) {
    const typo = line.uses(name) ? undefined : nearest(name, literal);
    if (typo) table.refuse('run', `has {${typo}}, which is no argument`, `did you mean {${name}}?`);
  }
}
