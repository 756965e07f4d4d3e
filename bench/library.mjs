// library.mjs MACHINE FILE [--lines]: what `capdag run` does, through `startRun`.
import { startRun } from '../dist/index.js';

const [machine, file, flag] = process.argv.slice(2);
const spec = { machine, files: [file], lines: flag === '--lines', stdout: process.stdout };
const { failure } = await startRun(spec).done;
if (failure) throw failure;
