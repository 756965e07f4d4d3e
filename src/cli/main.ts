import { runProgram } from './program.js';

// Each command has flushed what it wrote, and a stdin that is still open must not keep it alive.
runProgram(process.argv.slice(2)).then(
  (status) => process.exit(status),
  (thrown) =>
    process.nextTick(() => {
      throw thrown;
    }),
);
