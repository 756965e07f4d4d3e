import type { CartridgeSpec } from 'capdag/sdk';

import {
  givingItems,
  IN_HOST,
  MEASURES,
  QUICK,
  reading,
  withMetadata,
  yielding,
} from '../common/metadata.js';
import { timed } from '../common/pattern.js';
import { lower, upper } from './case.js';
import { extract } from './extract.js';
import { join } from './join.js';
import { lines } from './lines.js';
import { grep, replace } from './match.js';
import { tally } from './tally.js';
import { words } from './words.js';

export const cartridge: CartridgeSpec = {
  name: 'text',
  version: '1.0.0',
  description: 'Splits, searches, changes and counts text.',
  caps: timed({
    ...withMetadata(IN_HOST, {
      lines: reading('txt log', yielding('encoding', lines)),
      words,
      upper,
      lower,
      join,
    }),
    ...withMetadata({ ...IN_HOST, ...MEASURES }, { tally }),
    ...withMetadata(QUICK, {
      grep: givingItems('picked', grep),
      replace,
      extract: reading('lines', extract),
    }),
  }),
};
