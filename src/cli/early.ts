import { existsSync, fstatSync } from 'node:fs';

import { PrewarmedProcess } from '../process/prewarmed.js';

/* Runs before the rest of the command loads. A module, a command or piped input needs a second Node. */

const [command, ...words] = process.argv.slice(2);
const hasProject = (): boolean => words.includes('--config') || existsSync('capdag.toml');
const needsNode = (): boolean =>
  words.includes('--module') || fstatSync(0).isFIFO() || hasProject();

export const prewarmed =
  command === 'each' || (command === 'run' && needsNode())
    ? new PrewarmedProcess(`${__dirname}/cartridge.cjs`)
    : undefined;
