import type { ArgSpec, CartridgeSpec, Item, ProgramStarter, RunCap } from 'capdag/sdk';

import { OWN_TIMING } from '../common/metadata.js';
import type { ArgumentDefinition, CommandDefinition } from './definition.js';
import { type CommandArguments, CommandRunner } from './runner.js';

/** The host calls this too, to get the manifest without starting a process. */
export function commandsCartridge(
  definitions: readonly CommandDefinition[],
  starter: ProgramStarter,
): CartridgeSpec {
  return {
    name: 'commands',
    version: '1.0.0',
    description: 'Runs the commands of a capdag.toml.',
    caps: Object.fromEntries(definitions.map((each) => [each.name, capOf(each, starter)])),
  };
}

function capOf(
  definition: CommandDefinition,
  starter: ProgramStarter,
): RunCap<AsyncIterable<Item> | undefined, CommandArguments> {
  const { description, lines, live, concurrency, timeout, args } = definition;
  const runner = new CommandRunner(definition, starter);
  const { line } = runner;
  return {
    description,
    in: {
      type: definition.in.type,
      as: 'item',
      streaming: true,
      sequence: line.uses('inputs'),
    },
    out: {
      type: definition.out.type,
      sequence: lines || line.uses('outdir'),
      // A source that streams is a feed, which Ctrl-C stops, even if it writes to a file.
      streaming: live && (definition.in.type === 'void' || !line.uses('output', 'outdir')),
    },
    args: Object.fromEntries(Object.entries(args).map(([name, arg]) => [name, argumentOf(arg)])),
    concurrency,
    resume: definition.resume ?? !line.uses('value'),
    // This also makes `--resume` include the input's type in its key.
    wiring: line.uses('input', 'inputs', 'output', ...Object.keys(args)),
    source: line.fieldsOf('source').length > 0,
    metadata: {
      ...OWN_TIMING,
      ...(line.uses('source.path') && { source: 'read' }),
      ...(line.uses('input', 'source.path') && { input_file: 'wanted' }),
      ...(line.uses('outdir') && { names_items: 'true' }),
      ...(definition.out.type === 'same' && { out_format: 'same' }),
      ...(!live && { job: 'true' }),
      ...(timeout !== undefined && { own_timeout_secs: String(timeout) }),
    },
    run: (input, values, call) => runner.run(input, values, call),
  };
}

function argumentOf({ default: fallback, file, description }: ArgumentDefinition): ArgSpec {
  const form = file && ({ type: file.type, as: 'item' } as const);
  return { ...form, default: fallback, required: fallback === undefined, description };
}
