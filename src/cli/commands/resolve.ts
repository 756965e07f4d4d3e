import type { Command } from 'commander';

import { addCapFlags } from '../flags.js';
import type { Assign } from './assign.js';

export function addResolve(program: Command, assign: Assign): void {
  const resolve = program
    .command('resolve')
    .description('print the definitions of caps as JSON')
    .argument('<names...>', 'names or URNs, of caps or of media types')
    .option('--no-cache', 'ask the fabric, whatever is cached');
  assign(addCapFlags(resolve), async () => (await import('../resolve.js')).resolve);
}
