import { type Command, Option } from 'commander';

import { repeatable } from '../flags.js';
import type { Actions } from './actions.js';
import { addGroupFlag, addMachineCommand } from './machine.js';

export function addRun(program: Command, { setAction }: Actions): void {
  const run = program.command('run').description('run a machine');
  addMachineCommand(run, setAction, ({ to, explain, dryRun }) =>
    to
      ? import('../route/command.js')
      : explain || dryRun
        ? import('../check.js')
        : import('../run.js'),
  );
  addGroupFlag(run)
    .addOption(new Option('--attached').hideHelp())
    .option('--to <type>', 'take no machine, and find one that gives this type', repeatable)
    .option('--explain', 'show the plan and run nothing, as `check` does')
    .option('--dry-run', 'the same as --explain; with --to, print the machine');
  // With --to the words are all inputs, and stdin needs none.
  run.on('option:to', () => run.registeredArguments[0]!.argOptional());
}
