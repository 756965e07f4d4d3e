import type { Command } from 'commander';

import { addCapFlags } from '../flags.js';
import type { Assignments } from './assign.js';

export function addResolve(program: Command, { assign }: Assignments): void {
  const resolve = program
    .command('resolve')
    .description('print the definitions of caps as JSON')
    .argument('<names...>', 'names or URNs, of caps or of media types')
    .option('--no-cache', 'ask the fabric, whatever is cached');
  assign(addCapFlags(resolve), async () => (await import('../resolve.js')).resolve);
}
