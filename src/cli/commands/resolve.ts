import type { Command } from 'commander';

import { addCapFlags } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addResolve(program: Command, { setSimpleAction }: Actions): void {
  const resolve = program
    .command('resolve')
    .description('print the definitions of caps as JSON')
    .argument('<names...>', 'names or URNs, of caps or of media types')
    .option('--no-cache', 'ask the fabric, whatever is cached');
  setSimpleAction(addCapFlags(resolve), async () => (await import('../resolve.js')).resolve);
}
