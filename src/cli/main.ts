import type * as Early from './early.js';
import { runProgram } from './program.js';

/** The launcher lends it. */
declare const early: typeof Early;

// Each command has flushed what it wrote, and a stdin that is still open must not keep it alive.
runProgram(process.argv.slice(2), early.spare).then(
  (status) => process.exit(status),
  (thrown) =>
    process.nextTick(() => {
      throw thrown;
    }),
);
