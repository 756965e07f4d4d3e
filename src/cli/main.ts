import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

import type * as Early from './early.js';
import { runProgram } from './program.js';

/** Provided by scripts/loader.cjs. */
declare const early: typeof Early;

// As it exits, Node restores the modes of its terminals, and aborts if one of them has been closed.
const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
process.on('exit', () => {
  for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
});

// Each command has flushed what it wrote, and a stdin that is still open must not keep it alive.
runProgram(process.argv.slice(2), early.prewarmed).then(
  (status) => process.exit(status),
  (thrown) =>
    process.nextTick(() => {
      // A run's own handler would swallow it, and the command would never end.
      process.removeAllListeners('uncaughtException');
      throw thrown;
    }),
);
