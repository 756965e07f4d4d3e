import type { CartridgeSpec } from 'capdag/sdk';

import { timed } from '../common/pattern.js';
import { lower, upper } from './case.js';
import { join } from './join.js';
import { extract, grep, replace } from './match.js';
import { lines, words } from './split.js';
import { tally } from './tally.js';

export const cartridge: CartridgeSpec = {
  name: 'text',
  version: '1.0.0',
  description: 'Splits, searches, changes and counts text.',
  caps: timed({ lines, words, grep, replace, upper, lower, extract, join, tally }),
};
