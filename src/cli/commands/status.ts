import type { Command } from 'commander';

import { once } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addStatus(program: Command, { setSimpleAction }: Actions): void {
  const status = program
    .command('status')
    .description('list the groups and fleet workers that answer')
    .requiredOption('--deploy <file>', 'the deploy file', once);
  setSimpleAction(status, async () => (await import('../status.js')).status);
}
