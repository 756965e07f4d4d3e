import type { CartridgeSpec } from 'capdag/sdk';

import { IN_HOST, PURE, withMetadata } from '../common/metadata.js';
import { concat, count, take } from './basics.js';
import { batch } from './batch.js';
import { sort } from './sort.js';

export const cartridge: CartridgeSpec = {
  name: 'sequence',
  version: '1.0.0',
  description: 'Counts, cuts, joins and orders sequences.',
  caps: {
    ...withMetadata(IN_HOST, { count, take, concat, sort }),
    ...withMetadata(PURE, { batch }),
  },
};
