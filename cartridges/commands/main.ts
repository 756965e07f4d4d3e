import { readPreamble, Reaper, serve } from 'capdag/sdk';

import { commandsCartridge } from './cartridge.js';
import type { CommandDefinition } from './definition.js';

// The definitions come on stdin: other users or commands could read arguments or variables.
serve(() => {
  const definitions = readPreamble() as CommandDefinition[] | undefined;
  if (!definitions) throw new Error('the input ended before the definitions of the commands');
  return commandsCartridge(definitions, new Reaper());
});
