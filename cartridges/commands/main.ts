import { ProgramStarter, readPreamble, Reaper, serve } from 'capdag/sdk';

import { commandsCartridge } from './cartridge.js';
import type { CommandsPreamble } from './definition.js';

/** Node's own modules have been loaded by then. After a change of flags they would be compiled anew. */
const LOADED_MS = 40;

// The definitions come on stdin: other users or commands could read arguments or variables.
serve(() => {
  const preamble = readPreamble() as CommandsPreamble | undefined;
  if (!preamble) throw new Error('the input ended before the definitions of the commands');
  // Only cutting output into lines is worth the optimising compiler, which takes a core's time.
  if (!preamble.definitions.some(({ lines }) => lines))
    setTimeout(stopOptimising, LOADED_MS).unref();
  return commandsCartridge(
    preamble.definitions,
    new ProgramStarter(new Reaper(), preamble.launcher),
  );
});

function stopOptimising(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--no-opt');
  // The code cache is written at the exit, and only under the flags of the start.
  process.prependListener('exit', () => setFlagsFromString('--opt'));
}
