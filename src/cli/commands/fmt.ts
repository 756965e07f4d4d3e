import type { Command } from 'commander';

import type { Actions } from './actions.js';

export function addFmt(program: Command, { setSimpleAction }: Actions): void {
  const fmt = program
    .command('fmt')
    .description('lay machines out, and keep their comments')
    .argument('<files...>', 'machines, folders of them, or - for stdin')
    .option('--check', 'change nothing; show a diff and exit with 1 if a file would change');
  setSimpleAction(fmt, async () => (await import('../fmt.js')).fmt);
}
