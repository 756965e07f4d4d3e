import { type Command, Option } from 'commander';

import type { Assignments } from './assign.js';
import { addGroupFlag, addMachineCommand } from './machine.js';

export function addRun(program: Command, { conduct }: Assignments): void {
  const run = program.command('run').description('run a machine');
  addMachineCommand(run, conduct, ({ explain, dryRun }) =>
    explain || dryRun ? import('../check.js') : import('../run.js'),
  );
  addGroupFlag(run)
    .addOption(new Option('--attached').hideHelp())
    .option('--explain', 'show the plan and run nothing, as `check` does')
    .option('--dry-run', 'the same as --explain');
}
