import type { CartridgeSpec } from 'capdag/sdk';

import {
  EXPANDS,
  givingItems,
  IN_HOST,
  MEASURES,
  PURE,
  QUICK,
  withMetadata,
  YIELDS,
} from '../common/metadata.js';
import { concat, count, merge, take } from './basics.js';
import { batch } from './batch.js';
import { cross } from './cross.js';
import { sort } from './sort.js';

export const cartridge: CartridgeSpec = {
  name: 'sequence',
  version: '1.0.0',
  description: 'Counts, cuts, joins, orders and pairs sequences.',
  caps: {
    ...withMetadata({ ...IN_HOST, ...MEASURES }, { count }),
    ...withMetadata(IN_HOST, {
      take: givingItems('picked', take),
      concat,
      sort: givingItems('picked', sort),
    }),
    ...withMetadata(QUICK, { batch }),
    ...withMetadata({ ...IN_HOST, ...YIELDS }, { merge }),
    ...withMetadata({ ...PURE, ...EXPANDS, ...YIELDS }, { cross }),
  },
};
