import type { Command } from 'commander';

import { addRunFlags, once, type RunFlags } from '../flags.js';
import type { Stdio } from '../global-flags.js';
import type { Conduct } from './assign.js';

interface Performer<Flags> {
  perform(machine: string, inputs: string[], flags: Flags, stdio: Stdio): Promise<number>;
}

/** A command that takes a machine, its inputs and the flags of a run. */
export function addMachineCommand<Flags extends RunFlags>(
  command: Command,
  conduct: Conduct,
  load: (flags: Flags) => Promise<Performer<Flags>>,
): Command {
  command
    .argument('<machine>', 'a .machine file, notation in brackets, or a flow module')
    .argument('[inputs...]', 'files, folders, globs, or - for stdin');
  conduct(command, async (stdio) => {
    const [machine = '', ...inputs] = command.args;
    const flags = command.optsWithGlobals<Flags>();
    return (await load(flags)).perform(machine, inputs, flags, stdio);
  });
  return addRunFlags(command).optionsGroup('Running:');
}

export function addGroupFlag(command: Command): Command {
  return command.option('--group <name>', 'the group of the deploy file that this host is', once);
}
