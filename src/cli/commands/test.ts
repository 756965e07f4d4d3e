import type { Command } from 'commander';

import { addConfigFlag, addFrozenFlag } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addTest(program: Command, { setSimpleAction }: Actions): void {
  const test = program
    .command('test')
    .description('run the [tests] of capdag.toml, and compare what they give')
    .argument('[names...]', 'which tests (default: all)')
    .option('--update', 'take what they give as what is expected');
  addFrozenFlag(addConfigFlag(test));
  setSimpleAction(test, async () => (await import('../testing/main.js')).test);
}
