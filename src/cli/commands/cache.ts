import type { Command } from 'commander';

import { addConfigFlag } from '../../command-line/flags.js';
import type { Actions } from './actions.js';

export function addCache(program: Command, { setSimpleAction }: Actions): void {
  const cache = program.command('cache').description('look after what is kept between runs');

  const clear = cache.command('clear').description('forget what registries and fabrics have said');
  clear.option('--results', 'also remove what --resume has stored');
  setSimpleAction(clear, async () => (await import('../cache.js')).clear);

  const refresh = cache
    .command('refresh')
    .description('fetch again what is cached of the registry');
  setSimpleAction(addConfigFlag(refresh), async () => (await import('../cache.js')).refresh);
}
