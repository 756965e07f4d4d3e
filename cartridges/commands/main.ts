import { readSync } from 'node:fs';

import { Reaper, serve } from 'capdag/sdk';

import { commandsCartridge } from './caps.js';
import type { CommandDefinition } from './definition.js';

/*
 * The definitions come first on stdin, as a 32-bit length and JSON, and the frames follow. In the
 * arguments or the environment, other users or the commands themselves could read them.
 */
serve(() => {
  const json = read(read(4).readUInt32BE()).toString();
  return commandsCartridge(JSON.parse(json) as CommandDefinition[], new Reaper());
});

function read(size: number): Buffer {
  const bytes = Buffer.alloc(size);
  for (let filled = 0; filled < size;) {
    const count = readSync(0, bytes, filled, size - filled, null);
    if (count === 0) throw new Error('the input ended before the definitions of the commands');
    filled += count;
  }
  return bytes;
}
