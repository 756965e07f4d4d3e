import type { Command } from 'commander';

import { addConfigFlag, addFrozenFlag } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addCartridge(program: Command, { setSimpleAction }: Actions): void {
  const cartridge = program.command('cartridge').description('look after installed cartridges');
  const verb = (usage: string, description: string): Command =>
    addConfigFlag(cartridge.command(usage).description(description));

  const list = verb('list', 'list the installed cartridges');
  list.option('--available', 'list what the registry has');
  setSimpleAction(list, async () => (await import('../cartridge-list.js')).list);

  const install = verb(
    'install [names...]',
    'install and pin NAME[@VERSION], or else all that is pinned',
  );
  addFrozenFlag(install).option('--update', 'move to the latest version, and pin that');
  setSimpleAction(install, async () => (await import('../cartridge.js')).install);

  const remove = verb('remove <names...>', 'remove NAME[@VERSION] from this host');
  remove.option('--unpin', 'take it out of capdag.lock too');
  setSimpleAction(remove, async () => (await import('../cartridge.js')).remove);
}
