import { Argument, type Command } from 'commander';

import type { Actions } from './actions.js';

export function addSchema(program: Command, { setSimpleAction }: Actions): void {
  const file = new Argument('[file]', 'which of the two').choices(['config', 'deploy']);
  const schema = program
    .command('schema')
    .description('print the JSON Schema of capdag.toml, or of a deploy file')
    .addArgument(file.default('config'));
  setSimpleAction(schema, async () => (await import('../schema.js')).schema);
}
