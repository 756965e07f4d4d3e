import { pathToFileURL } from 'node:url';

import { readPreamble } from './preamble.js';

/* The program of a `Spare`. It is built as CommonJS, which Node starts sooner. */

// Every cartridge needs these, and Node makes them only when they are first asked for.
void [process.stdout, process.stderr, performance];

const words = readPreamble() as [entry: string, ...string[]] | undefined;
if (words !== undefined) {
  const [entry] = words;
  process.argv.splice(1, Infinity, ...words);
  // It would count as a part of a module's code, and so change what `--resume` keeps.
  delete require.cache[__filename];
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- `import` would load the ESM loader
  if (entry.endsWith('.cjs')) require(entry);
  // eslint-disable-next-line @typescript-eslint/no-floating-promises -- a failure ends it, as it would have
  else import(pathToFileURL(entry).href);
}
