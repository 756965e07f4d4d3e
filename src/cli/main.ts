import { runProgram } from './program.js';

// Each command has flushed what it wrote, and a stdin that is still open must not keep it alive.
process.exit(await runProgram(process.argv.slice(2)));
