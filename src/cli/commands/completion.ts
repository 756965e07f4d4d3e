import { Argument, type Command } from 'commander';

import type { Actions } from './actions.js';

export function addCompletion(program: Command, { setSimpleAction }: Actions): void {
  const completion = program
    .command('completion')
    .description("print a script for a shell's Tab key")
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh']));
  setSimpleAction(completion, async () => (await import('../completion.js')).script);

  const complete = program.command('complete [words...]', { hidden: true });
  setSimpleAction(complete, async () =>
    (await import('../completion.js')).complete.bind(null, program),
  );
}
