import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';

import { Failure, toFailure, usage } from '../events/failure.js';
import { statIfExists, makeFolder } from '../io/paths.js';
import { BUILT_INS } from '../plan/builtins.js';
import { builtFile } from './own-programs.js';

/** Makes a cartridge with one cap, both named like the folder. */
export function scaffold(folder: string): { name: string; entry: string } {
  const name = basename(resolve(folder));
  if (!/^[A-Za-z][\w-]*$/.test(name) || BUILT_INS.has(name)) {
    const hint = 'use letters, digits, _ and -, start with a letter, and avoid the built-in steps';
    throw usage(`\`${name}\` cannot be the name of a cap`, hint);
  }
  const stats = statIfExists(folder);
  if (stats && (!stats.isDirectory() || readdirSync(folder).length > 0)) {
    const hint = 'choose another name, or remove it first';
    throw new Failure({ kind: 'OutputExists', message: `${folder} already exists`, hint });
  }
  const entry = join(folder, 'cartridge.mjs');
  try {
    makeFolder(folder);
    mkdirSync(join(folder, 'sdk'));
    copyFileSync(builtFile('sdk-alone.js'), join(folder, 'sdk/capdag.mjs'));
    writeFileSync(entry, program(name), { mode: 0o755, flag: 'wx' });
  } catch (thrown) {
    throw toFailure(thrown, `cannot write ${folder}`);
  }
  return { name, entry };
}

function program(name: string): string {
  return `#!/usr/bin/env node
// A copy of \`capdag/sdk\`, so that this folder runs wherever Node does.
import { serve } from './sdk/capdag.mjs';

serve({
  name: '${name}',
  version: '0.1.0',
  caps: {
    '${name}': {
      description: 'Greets whoever the text names.',
      in: 'text',
      out: 'text',
      args: { greeting: 'Hello' },
      run: (text, { greeting }) => \`\${greeting}, \${text.trim()}!\`,
    },
  },
});
`;
}
