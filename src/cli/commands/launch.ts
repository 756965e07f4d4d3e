import type { Command } from 'commander';

import type { Actions } from './actions.js';
import { addMachineCommand } from './machine.js';

export function addLaunch(program: Command, { setAction }: Actions): void {
  const launch = program
    .command('launch')
    .description('start the groups of a deploy file, and run a machine on them');
  addMachineCommand(launch, setAction, () => import('../launch.js'));
  launch.option('--dry-run', 'show the commands that would start them, and run nothing');
}
