import type { Command } from 'commander';

import type { Actions } from './actions.js';

export function addDev(program: Command, { setSimpleAction }: Actions): void {
  const dev = program.command('dev').description('make and install a cartridge of your own');

  const create = dev.command('new <name>').description('make a folder with a cartridge that works');
  setSimpleAction(create, async () => (await import('../dev.js')).create);

  const install = dev
    .command('install <dir>')
    .description('install a copy of a cartridge, for every machine to use');
  setSimpleAction(install, async () => (await import('../dev.js')).install);
}
