import { type Command, Option } from 'commander';

import { addCapFlags, addFrozenFlag, once, type ServeFlags } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addServe(program: Command, { setAction }: Actions): void {
  const serve = program
    .command('serve')
    .description("serve this host's caps as a group")
    .requiredOption('--deploy <file>', 'the deploy file', once)
    .requiredOption('--group <name>', 'the group in it that this host is', once)
    .option(
      '--machine <file>',
      'use the capdag.toml beside it, and those that its includes bring',
      once,
    )
    .addOption(new Option('--attached').hideHelp());
  setAction(addFrozenFlag(addCapFlags(serve)), async (stdio) =>
    (await import('../serve.js')).main(serve.optsWithGlobals<ServeFlags>(), stdio),
  );
}
