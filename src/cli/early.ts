import { fstatSync } from 'node:fs';

import { PrewarmedProcess } from '../process/prewarmed.js';

/* Runs before the rest of the command loads. A module or piped input always needs a second Node. */

const [command, ...words] = process.argv.slice(2);
const needsNode = (): boolean => words.includes('--module') || fstatSync(0).isFIFO();

export const prewarmed =
  command === 'run' && needsNode() ? new PrewarmedProcess(`${__dirname}/cartridge.cjs`) : undefined;
