import { Spare } from '../process/spare.js';

/* This runs before the rest of the command is even loaded. Nearly every run needs another Node. */

export const spare =
  process.argv[2] === 'run' ? new Spare(`${__dirname}/cartridge.cjs`) : undefined;
