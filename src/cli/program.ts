import { Command, CommanderError } from 'commander';

import manifest from '../../package.json' with { type: 'json' };
import { escapeControls } from '../events/escape.js';
import { Outlet } from '../io/outlet.js';
import { assigner } from './commands/assign.js';
import { addCache } from './commands/cache.js';
import { addCartridge } from './commands/cartridge.js';
import { addRegistry } from './commands/registry.js';
import { addResolve } from './commands/resolve.js';
import { EXIT } from './exit.js';
import { addRunFlags, addServeFlags, once, type RunFlags, type ServeFlags } from './flags.js';
import { addGlobalFlags, type Stdio } from './global-flags.js';

/** Runs one command line, and answers with its exit status. A command's code is loaded on demand. */
export async function runProgram(argv: readonly string[]): Promise<number> {
  const stdio: Stdio = { stdout: Outlet.stdout(), stderr: Outlet.stderr() };
  let status = 0;
  const program = new Command('capdag')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => stdio.stdout.write(text),
      writeErr: (text) => stdio.stderr.write(text.split('\n').map(escapeControls).join('\n')),
    });
  addGlobalFlags(program);

  function addMachineCommand(name: 'run' | 'check' | 'launch', description: string): Command {
    const command = program
      .command(name)
      .description(description)
      .argument('<machine>', 'a .machine file, or notation in brackets')
      .argument('[inputs...]', 'files, folders, globs, or - for stdin');
    addRunFlags(command);
    if (name !== 'launch') {
      command
        .optionsGroup('Running:')
        .option('--group <name>', 'the group of the deploy file that this host is', once);
    }
    return command.action(async (machine: string, inputs: string[]) => {
      const flags = command.optsWithGlobals<RunFlags>();
      const { perform } =
        name === 'launch'
          ? await import('./launch.js')
          : name === 'check' || flags.explain || flags.dryRun
            ? await import('./check.js')
            : await import('./run.js');
      status = await perform(machine, inputs, flags, stdio);
    });
  }
  addMachineCommand('run', 'run a machine')
    .option('--explain', 'show the plan and run nothing, as `check` does')
    .option('--dry-run', 'the same as --explain');
  addMachineCommand('check', 'show what a run would do, and run nothing');

  addMachineCommand(
    'launch',
    'start the groups of a deploy file, and run a machine on them',
  ).option('--dry-run', 'show the commands that would start them, and run nothing');

  const serve = program.command('serve').description("serve this host's caps as a group");
  addServeFlags(serve).action(async () => {
    const { perform } = await import('./serve.js');
    status = await perform(serve.optsWithGlobals<ServeFlags>(), stdio);
  });

  const dev = program.command('dev').description('make and install a cartridge of your own');
  for (const [verb, argument, description] of [
    ['new', '<name>', 'make a folder with a cartridge that works'],
    ['install', '<dir>', 'install a copy of a cartridge, for every machine to use'],
  ] as const) {
    const command = dev.command(`${verb} ${argument}`).description(description);
    command.action(async (word: string) => {
      const { perform } = await import('./dev.js');
      status = await perform(verb, word, command.optsWithGlobals(), stdio);
    });
  }

  const assign = assigner(stdio, (exit) => (status = exit));
  for (const add of [addResolve, addCartridge, addCache, addRegistry]) add(program, assign);

  try {
    await program.parseAsync(argv, { from: 'user' });
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) throw thrown;
    status = thrown.exitCode === 0 ? EXIT.completed : EXIT.usage;
    await Promise.all([stdio.stdout.flushed(), stdio.stderr.flushed()]);
  }
  return status;
}
