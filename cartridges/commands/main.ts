import { readPreamble, Reaper, serve } from 'capdag/sdk';

import { commandsCartridge } from './cartridge.js';
import type { CommandDefinition } from './definition.js';

// In the arguments or the environment, other users or the commands themselves could read them.
serve(() => {
  const definitions = readPreamble() as CommandDefinition[] | undefined;
  if (!definitions) throw new Error('the input ended before the definitions of the commands');
  return commandsCartridge(definitions, new Reaper());
});
