import { Argument, type Command } from 'commander';

import type { Assignments } from './assign.js';

export function addCompletion(program: Command, { assign }: Assignments): void {
  const completion = program
    .command('completion')
    .description("print a script for a shell's Tab key")
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh']));
  assign(completion, async () => (await import('../completion.js')).script);

  const complete = program.command('complete [words...]', { hidden: true });
  assign(complete, async () => (await import('../completion.js')).complete.bind(null, program));
}
