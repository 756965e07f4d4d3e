import { fstatSync } from 'node:fs';

import { Spare } from '../process/spare.js';

/* This runs before the rest of the command is even loaded. A module or a pipe always needs another Node. */

const [command, ...words] = process.argv.slice(2);
const needsNode = (): boolean => words.includes('--module') || fstatSync(0).isFIFO();

export const spare =
  command === 'run' && needsNode() ? new Spare(`${__dirname}/cartridge.cjs`) : undefined;
