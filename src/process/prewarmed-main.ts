import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

import { readPreamble } from './preamble.js';

/* The program of a `PrewarmedProcess`. It is built as CommonJS, which Node starts sooner. */

// Every cartridge needs these, and Node makes them only when they are first asked for.
void [process.stdout, process.stderr];

// A module must find no trace of this file, which would also change what `--resume` keeps.
const load = createRequire(__filename);
delete load.cache[__filename];
process.mainModule = undefined;

const words = readPreamble() as [entry: string, ...string[]] | undefined;
if (words !== undefined) {
  const [entry] = words;
  process.argv.splice(1, Infinity, ...words);
  if (entry.endsWith('.cjs')) load(entry);
  // eslint-disable-next-line @typescript-eslint/no-floating-promises -- a failure ends it, as it would have
  else import(pathToFileURL(entry).href);
}
