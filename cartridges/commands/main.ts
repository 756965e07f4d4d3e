import { ProgramStarter, readPreamble, Reaper, serve, tuneV8 } from 'capdag/sdk';

import { commandsCartridge } from './cartridge.js';
import type { CommandsPreamble } from './definition.js';

// The definitions come on stdin: other users or commands could read arguments or variables.
serve(() => {
  const preamble = readPreamble() as CommandsPreamble | undefined;
  if (!preamble) throw new Error('the input ended before the definitions of the commands');
  // Only cutting output into lines is worth the optimising compiler, which takes a core's time.
  if (!preamble.definitions.some(({ lines }) => lines)) tuneV8(['--no-opt', '--opt']);
  return commandsCartridge(
    preamble.definitions,
    new ProgramStarter(new Reaper(), preamble.launcher),
  );
});
