import { isatty } from 'node:tty';

import { ignore } from '../async/waiting.js';
import { escapeLines, quoted } from '../events/escape.js';
import { usage } from '../events/failure.js';
import { COMPLETED, type Verdict } from '../events/verdict.js';
import type { InputFile, InputPart } from '../io/inputs/input.js';
import { openInput } from '../io/inputs/open.js';
import { commandFor, oneCommand, type OneCommand } from '../project/commands/one-command.js';
import { readConfig, secretsOf, withIncluded } from '../project/config.js';
import { prepare, type Prepared } from '../run/prepare.js';
import type { RunSpec } from '../run/spec.js';
import { startRun } from '../run/start-run.js';
import type { Item } from '../values/item.js';
import { streamOf, type Value } from '../values/value.js';
import type { EachFlags } from '../command-line/flags.js';
import type { Stdio } from '../command-line/global-flags.js';
import { specOf } from '../command-line/run-spec.js';
import { inTermsOfEach } from './each-failure.js';
import { hooksOf } from './run.js';
import { CommandSession } from './session.js';

const COMMANDS_SHOWN = 5;

/** `capdag each`. */
export async function main(
  inputs: string[],
  words: string[],
  flags: EachFlags,
  stdio: Stdio,
): Promise<number> {
  const isDry = flags.dryRun === true;
  const session = new CommandSession(flags, stdio, isDry ? 'look' : 'run');
  session.interrupts.stopsOnlyFeeds = true;
  return session.run(inputs, async () => {
    const [program, ...rest] = words;
    if (!program)
      throw usage(
        'no program is given',
        'write it after --, as in `capdag each photos -- identify {}`',
      );
    if (flags.config !== undefined)
      throw usage('`each` takes no --config', 'it runs only the program that follows --');
    if (flags.arg?.length)
      throw usage('`each` takes no --arg', "write the value among the program's words");
    const isStdinUnnamed = inputs.length === 0 && !(flags.filesFrom ?? flags.input ?? flags.live);
    if (isStdinUnnamed && isatty(0))
      throw usage('there are no items', 'give files or folders before --, or pipe lines into it');
    const isListOnStdin =
      isStdinUnnamed && !flags.lines && (flags.null ?? needsFiles(words, flags));
    const filesFrom = isListOnStdin ? '-' : flags.filesFrom;
    const isOverFiles =
      !flags.lines && (inputs.some((input) => input !== '-') || filesFrom !== undefined);
    const config = await readConfig(undefined, '.');
    const secrets = config && secretsOf(withIncluded(config));
    const command = oneCommand([program, ...rest], isOverFiles, { ...flags, secrets });
    const spec: RunSpec = {
      ...specOf('', [], flags),
      machine: { text: command.machine },
      config: { text: command.config },
      names: command.names,
      filesFrom,
      lines: !isOverFiles && !flags.live,
      files: isStdinUnnamed && filesFrom === undefined ? ['-'] : inputs,
    };
    const rethrow = (thrown: unknown): never => {
      throw inTermsOfEach(thrown, command, flags);
    };
    if (isDry) return show(command, spec, session).catch(rethrow);
    const hooks = { ...hooksOf(session), asPrinted: true, rethrow };
    return startRun(spec, hooks, session.supervisor).done;
  });
}

/** Only a file has these, so the lines of stdin must be paths. */
function needsFiles(words: readonly string[], { name = [] }: EachFlags): boolean {
  return (
    words.some((word) => word.includes('{source.')) ||
    name.some((each) => /\{(dir|name|stem)\}/.test(each))
  );
}

async function show(
  command: OneCommand,
  spec: RunSpec,
  { supervisor, options, stdio }: CommandSession,
): Promise<Verdict> {
  const prepared = await prepare(spec, supervisor, options);
  prepared.host.verify(prepared.plan);
  const commands = (await firstItems(prepared)).map((item, index) =>
    commandFor(command, item, resultPathOf(item, index, prepared))
      .map((word) => (/^\{\w+\}$/.test(word) ? word : quoted(word)))
      .join(' '),
  );
  const more = commands.length > COMMANDS_SHOWN ? ['…'] : [];
  const lines = [
    ...commands.slice(0, COMMANDS_SHOWN),
    ...more,
    '',
    '# each.machine',
    command.machine,
    '# capdag.toml',
    command.config,
  ];
  stdio.stdout.write(escapeLines(lines.join('\n').trim().split('\n')));
  return COMPLETED;
}

async function firstItems({ inputs: [input], naming, context }: Prepared): Promise<Item[]> {
  if (input === undefined || input.shape.reference) return [];
  const namer = {
    sourceOf: (file: InputFile) => naming.sourceOf(input.name, file),
    admit: () => true,
  };
  const parts = input.parts.map((part): InputPart =>
    part.kind === 'watched' ? { kind: 'files', files: part.files } : part,
  );
  const value = await openInput({ ...input, parts }, namer, context, {
    isSplit: false,
    keepsSources: true,
    emit: ignore,
  });
  const stream = streamOf(value as Value);
  const items: Item[] = [];
  for (
    let batch;
    items.length <= COMMANDS_SHOWN && (batch = await context.scope.race(stream.read()));
  )
    items.push(...batch.slice(0, COMMANDS_SHOWN + 1).items);
  stream.close();
  return items.slice(0, COMMANDS_SHOWN + 1);
}

function resultPathOf(
  item: Item,
  index: number,
  { plan, naming, toFiles }: Prepared,
): string | undefined {
  const { source } = item;
  const origin = { file: source, source, nodes: new Map([['item', item]]) };
  return toFiles ? naming.pathOf(plan.outputs[0]!, origin, index) : undefined;
}
