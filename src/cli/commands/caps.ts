import type { Command } from 'commander';

import { addCapFlags } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addCaps(program: Command, { setSimpleAction }: Actions): void {
  const caps = program
    .command('caps')
    .alias('search')
    .description('list the caps')
    .argument('[words...]', 'only those whose name, description or cartridge has them all')
    .option('--in <type>', 'only those that take this type')
    .option('--out <type>', 'only those that give this type');
  setSimpleAction(addCapFlags(caps), async () => (await import('../caps.js')).caps);

  const info = program
    .command('info')
    .description('describe a cap, with a line to paste')
    .argument('<cap>', 'its name or URN');
  setSimpleAction(addCapFlags(info), async () => (await import('../caps.js')).info);
}
