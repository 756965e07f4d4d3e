import type { Command } from 'commander';

import type { Assignments } from './assign.js';
import { addMachineCommand } from './machine.js';

export function addLaunch(program: Command, { conduct }: Assignments): void {
  const launch = program
    .command('launch')
    .description('start the groups of a deploy file, and run a machine on them');
  addMachineCommand(launch, conduct, () => import('../launch.js'));
  launch.option('--dry-run', 'show the commands that would start them, and run nothing');
}
