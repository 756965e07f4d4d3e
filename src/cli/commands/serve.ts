import type { Command } from 'commander';

import { addFrozenFlag, addServeFlags, type ServeFlags } from '../flags.js';
import type { Assignments } from './assign.js';

export function addServe(program: Command, { conduct }: Assignments): void {
  const serve = program.command('serve').description("serve this host's caps as a group");
  conduct(addFrozenFlag(addServeFlags(serve)), async (stdio) =>
    (await import('../serve.js')).perform(serve.optsWithGlobals<ServeFlags>(), stdio),
  );
}
