import { readPreamble } from './preamble.js';

/* The program of a `PrewarmedProcess`. It is built as CommonJS, which Node starts sooner. */

// Every cartridge needs these, and Node makes them only when they are first asked for.
void [process.stdout, process.stderr];

const words = readPreamble() as [entry: string, ...string[]] | undefined;
if (words !== undefined) {
  process.argv.splice(1, Infinity, ...words);
  module.require(words[0]);
}
