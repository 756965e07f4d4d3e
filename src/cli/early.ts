import { fstatSync } from 'node:fs';

import { PrewarmedProcess } from '../process/prewarmed.js';

/* This runs before the rest of the command is even loaded. A module or a pipe always needs another Node. */

const [command, ...words] = process.argv.slice(2);
const needsNode = (): boolean => words.includes('--module') || fstatSync(0).isFIFO();

export const prewarmed =
  command === 'run' && needsNode() ? new PrewarmedProcess(`${__dirname}/cartridge.cjs`) : undefined;
