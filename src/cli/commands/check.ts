import type { Command } from 'commander';

import { addGroupFlag } from '../../command-line/flags.js';
import type { Actions } from './actions.js';
import { addMachineCommand } from './machine.js';

export function addCheck(program: Command, { setAction }: Actions): void {
  const check = program.command('check').description('show what a run would do, and run nothing');
  addGroupFlag(addMachineCommand(check, setAction, () => import('../check.js')))
    .optionsGroup('Caps:')
    .option('--no-load', "start none of the project's code, and mark the caps that are not seen");
}
