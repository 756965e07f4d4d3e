import type { Command } from 'commander';

import { addCapFlags } from '../flags.js';
import type { Assignments } from './assign.js';

export function addCaps(program: Command, { assign }: Assignments): void {
  const caps = program
    .command('caps')
    .alias('search')
    .description('list the caps')
    .argument('[words...]', 'only those whose name, description or cartridge has them all')
    .option('--in <type>', 'only those that take this type')
    .option('--out <type>', 'only those that give this type');
  assign(addCapFlags(caps), async () => (await import('../caps.js')).caps);

  const info = program
    .command('info')
    .description('describe a cap, with a line to paste')
    .argument('<cap>', 'its name or URN');
  assign(addCapFlags(info), async () => (await import('../caps.js')).info);
}
