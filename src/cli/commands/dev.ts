import type { Command } from 'commander';

import type { Assignments } from './assign.js';

export function addDev(program: Command, { assign }: Assignments): void {
  const dev = program.command('dev').description('make and install a cartridge of your own');

  const create = dev.command('new <name>').description('make a folder with a cartridge that works');
  assign(create, async () => (await import('../dev.js')).create);

  const install = dev
    .command('install <dir>')
    .description('install a copy of a cartridge, for every machine to use');
  assign(install, async () => (await import('../dev.js')).install);
}
