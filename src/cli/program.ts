import { Command, CommanderError } from 'commander';

import manifest from '../../package.json' with { type: 'json' };
import { withoutCredentials } from '../events/credentials.js';
import { escapeControls } from '../events/escape.js';
import { usage } from '../events/failure.js';
import { EXIT, failedWith } from '../events/verdict.js';
import { OutputStream } from '../io/output-stream.js';
import type { PrewarmedProcess } from '../process/prewarmed.js';
import { assignments } from './commands/assign.js';
import { addCache } from './commands/cache.js';
import { addCaps } from './commands/caps.js';
import { addCartridge } from './commands/cartridge.js';
import { addCheck } from './commands/check.js';
import { addCompletion } from './commands/completion.js';
import { addDev } from './commands/dev.js';
import { addGraph } from './commands/graph.js';
import { addLaunch } from './commands/launch.js';
import { addRegistry } from './commands/registry.js';
import { addResolve } from './commands/resolve.js';
import { addRun } from './commands/run.js';
import { addServe } from './commands/serve.js';
import { garbledAmong } from './garbled.js';
import { addGlobalFlags, type Stdio } from './global-flags.js';
import { examplesFor, hintFor } from './help.js';

/** In the order of the help. */
const COMMANDS = [
  addRun,
  addCheck,
  addGraph,
  addCaps,
  addResolve,
  addDev,
  addCartridge,
  addCache,
  addRegistry,
  addServe,
  addLaunch,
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
      outputError: (text, write) => write(withoutCredentials(text)),
      writeErr: (text) => stdio.stderr.write(text.split('\n').map(escapeControls).join('\n')),
    });
  addGlobalFlags(program);
  const given = assignments(stdio, onExit);
  for (const add of commands) add(program, given);
  return program;
}

/** Runs one command line, and answers with its exit status. */
export async function runProgram(
  argv: readonly string[],
  prewarmed?: PrewarmedProcess,
): Promise<number> {
  const stdio: Stdio = { stdout: OutputStream.stdout(), stderr: OutputStream.stderr(), prewarmed };
  let status = 0;
  // Defining the others would take as long as planning a small machine.
  const commands = argv[0] === 'run' ? [addRun] : COMMANDS;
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

function refuseGarbled(argv: readonly string[], program: Command): void {
  const word = garbledAmong(argv);
  if (word === undefined) return;
  const hint =
    'give such a file by its folder, a quoted glob or --files-from, and such a value as @FILE';
  program.error(`error: the word ${word.slice(0, 200)} is not UTF-8\nhint: ${hint}`);
}

/** By the words themselves, since parsing may have ended before it came to them. */
function asksForEvents(argv: readonly string[], { commands }: Command): boolean {
  const words = argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv;
  const [command] = words.flatMap((word) => commands.filter((each) => each.name() === word));
  return words.includes('--json') && command?.registeredArguments[0]?.name() === 'machine';
}

async function recordRefusal({ message }: CommanderError, { stdout }: Stdio): Promise<void> {
  const records = new (await import('../report/records.js')).Records();
  records.outlets.push(stdout);
  const problem = withoutCredentials(message).replace(/^error: /, '');
  records.end(failedWith(usage(problem)), undefined);
}
