import { type Command, Option } from 'commander';

import type { Actions } from './actions.js';
import { addGroupFlag, addMachineCommand } from './machine.js';

export function addRun(program: Command, { setAction }: Actions): void {
  const run = program.command('run').description('run a machine');
  addMachineCommand(run, setAction, ({ explain, dryRun }) =>
    explain || dryRun ? import('../check.js') : import('../run.js'),
  );
  addGroupFlag(run)
    .addOption(new Option('--attached').hideHelp())
    .option('--explain', 'show the plan and run nothing, as `check` does')
    .option('--dry-run', 'the same as --explain');
}
