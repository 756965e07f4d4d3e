import type { Command } from 'commander';

import { addRunOnlyFlags } from '../../command-line/flags.js';
import type { Actions } from './actions.js';
import { addMachineCommand } from './machine.js';

export function addRun(program: Command, { setAction }: Actions): void {
  const run = program.command('run').description('run a machine');
  addMachineCommand(run, setAction, ({ to, explain, dryRun }) =>
    to
      ? import('../route/command.js')
      : explain || dryRun
        ? import('../check.js')
        : import('../run.js'),
  );
  addRunOnlyFlags(run);
  // With --to the words are all inputs, and stdin needs none.
  run.on('option:to', () => run.registeredArguments[0]!.argOptional());
}
