import type { Command } from 'commander';

import type { Assignments } from './assign.js';
import { addGroupFlag, addMachineCommand } from './machine.js';

export function addCheck(program: Command, { conduct }: Assignments): void {
  const check = program.command('check').description('show what a run would do, and run nothing');
  addGroupFlag(addMachineCommand(check, conduct, () => import('../check.js')))
    .optionsGroup('Caps:')
    .option('--no-load', "start none of the project's code, and mark the caps that are not seen");
}
