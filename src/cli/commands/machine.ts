import type { Command } from 'commander';

import { addRunFlags, type RunFlags } from '../../command-line/flags.js';
import type { Stdio } from '../../command-line/global-flags.js';
import type { SetAction } from './actions.js';

interface CommandModule<Flags> {
  main(machine: string, inputs: string[], flags: Flags, stdio: Stdio): Promise<number>;
}

/** A command that takes a machine, its inputs and the flags of a run. */
export function addMachineCommand<Flags extends RunFlags>(
  command: Command,
  setAction: SetAction,
  load: (flags: Flags) => Promise<CommandModule<Flags>>,
): Command {
  command
    .argument('<machine>', 'a .machine file, notation in brackets, or a flow module')
    .argument('[inputs...]', 'files, folders, globs, or - for stdin');
  setAction(command, async (stdio) => {
    const [machine = '', ...inputs] = command.args;
    const flags = command.optsWithGlobals<Flags>();
    return (await load(flags)).main(machine, inputs, flags, stdio);
  });
  return addRunFlags(command).optionsGroup('Running:');
}
