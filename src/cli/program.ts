import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';

import { Command, CommanderError } from 'commander';

import manifest from '../../package.json' with { type: 'json' };
import { withoutCredentials } from '../events/credentials.js';
import { escapeControls } from '../events/escape.js';
import { usage } from '../events/failure.js';
import { EXIT, failedWith } from '../events/verdict.js';
import { OutputStream } from '../io/output-stream.js';
import type { PrewarmedProcess } from '../process/prewarmed.js';
import { DETACHED_FLAG } from '../run/history/format.js';
import { actionsFor } from './commands/actions.js';
import { addBuild } from './commands/build.js';
import { addCache } from './commands/cache.js';
import { addCaps } from './commands/caps.js';
import { addCartridge } from './commands/cartridge.js';
import { addCheck } from './commands/check.js';
import { addCompletion } from './commands/completion.js';
import { addDev } from './commands/dev.js';
import { addEach } from './commands/each.js';
import { addFmt } from './commands/fmt.js';
import { addGraph } from './commands/graph.js';
import { addHistory } from './commands/history.js';
import { addLaunch } from './commands/launch.js';
import { addMcp } from './commands/mcp.js';
import { addRegistry } from './commands/registry.js';
import { addResolve } from './commands/resolve.js';
import { addRun } from './commands/run.js';
import { addSchedule } from './commands/schedule.js';
import { addSchema } from './commands/schema.js';
import { addServe } from './commands/serve.js';
import { addStatus } from './commands/status.js';
import { addTest } from './commands/test.js';
import { addUi } from './commands/ui.js';
import { addUser } from './commands/user.js';
import { addGlobalFlags, type Stdio } from '../command-line/global-flags.js';
import { examplesFor, hintFor } from './help.js';

const RAW_ARGUMENTS = '/proc/self/cmdline';

/** In the order of the help. */
const COMMANDS = [
  addEach,
  addRun,
  addCheck,
  addGraph,
  addFmt,
  addTest,
  addBuild,
  addUi,
  addUser,
  addHistory,
  addSchedule,
  addCaps,
  addMcp,
  addResolve,
  addDev,
  addCartridge,
  addCache,
  addRegistry,
  addServe,
  addLaunch,
  addStatus,
  addSchema,
  addCompletion,
];

/** The tree of commands. The code behind each is loaded only when it is the one asked for. */
export function defineProgram(
  stdio: Stdio,
  onExit: (status: number) => void,
  commands = COMMANDS,
): Command {
  const program = new Command('capdag')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('afterAll', ({ command }) => examplesFor(command))
    .configureOutput({
      writeOut: (text) => stdio.stdout.write(text),
      outputError: (text, write) =>
        write(withoutCredentials(text).replace(/(?<=--password=).*'/s, "…'")),
      writeErr: (text) => stdio.stderr.write(text.split('\n').map(escapeControls).join('\n')),
    });
  addGlobalFlags(program);
  const given = actionsFor(stdio, onExit);
  for (const add of commands) add(program, given);
  return program;
}

/** Runs one command line, and returns its exit status. */
export async function runProgram(
  words: readonly string[],
  prewarmed?: PrewarmedProcess,
): Promise<number> {
  const id = words[1]?.startsWith(DETACHED_FLAG) && words[1].slice(DETACHED_FLAG.length);
  const stdio: Stdio = {
    stdout: OutputStream.stdout(),
    stderr: OutputStream.stderr(),
    argv: id ? words.toSpliced(1, 1) : words,
    prewarmed,
  };
  return id ? (await import('./detached.js')).asDetached(id, stdio, runCommand) : runCommand(stdio);
}

async function runCommand(stdio: Stdio): Promise<number> {
  const { argv, prewarmed } = stdio;
  let status = 0;
  // Defining the other commands takes as long as planning a small machine.
  const commands = argv[0] === 'run' ? [addRun] : argv[0] === 'each' ? [addEach] : COMMANDS;
  const program = defineProgram(stdio, (exit) => (status = exit), commands);
  try {
    refuseGarbled(argv, program);
    await program.parseAsync(argv, { from: 'user' });
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) throw thrown;
    status = thrown.exitCode === 0 ? EXIT.completed : EXIT.usage;
    const hint = hintFor(program, thrown);
    if (hint) stdio.stderr.write(`hint: ${hint}\n`);
    if (status === EXIT.usage && asksForEvents(argv, program)) await recordRefusal(thrown, stdio);
    await Promise.all([stdio.stdout.flushed(), stdio.stderr.flushed()]);
  }
  await prewarmed?.dismiss();
  return status;
}

/** Node replaces bytes that are not UTF-8 with U+FFFD, which would then name another file. */
function refuseGarbled(argv: readonly string[], program: Command): void {
  const word = argv.find((each) => each.includes('\ufffd'));
  if (word === undefined) return;
  // The character may also have been typed, which only the raw arguments can show.
  if (existsSync(RAW_ARGUMENTS) && isUtf8(readFileSync(RAW_ARGUMENTS))) return;
  const hint =
    'give such a file by its folder, a quoted glob or --files-from, and such a value as @FILE';
  program.error(`error: the word ${word.slice(0, 200)} is not UTF-8\nhint: ${hint}`);
}

/** Looks at the raw arguments, since parsing may have failed before it reached `--json`. */
function asksForEvents(argv: readonly string[], { commands }: Command): boolean {
  const words = argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv;
  const [command] = words.flatMap((word) => commands.filter((each) => each.name() === word));
  return (
    words.includes('--json') &&
    (command?.name() === 'each' || command?.registeredArguments[0]?.name() === 'machine')
  );
}

async function recordRefusal({ message }: CommanderError, { stdout }: Stdio): Promise<void> {
  const records = new (await import('../report/event-writer.js')).EventWriter();
  records.streams.push(stdout);
  const problem = withoutCredentials(message).replace(/^error: /, '');
  records.end(failedWith(usage(problem)), undefined);
}
