import { open } from './open.js';
import type { CartridgeSpec } from 'capdag/sdk';

import {
  EXPANDS,
  IN_HOST,
  MEASURES,
  OWN_TIMING,
  PURE,
  withMetadata,
  yielding,
} from '../common/metadata.js';
import { fetch } from './fetch.js';
import { gunzip, gzip } from './gzip.js';
import { sha256 } from './sha256.js';

export const cartridge: CartridgeSpec = {
  name: 'bytes',
  version: '1.0.0',
  description: 'Opens, hashes, compresses and downloads bytes.',
  caps: {
    ...withMetadata({ ...IN_HOST, ...MEASURES }, { sha256 }),
    ...withMetadata(IN_HOST, { open }),
    ...withMetadata(PURE, { gzip }),
    ...withMetadata({ ...PURE, ...EXPANDS }, { gunzip: yielding('plain', gunzip) }),
    ...withMetadata(
      { ...EXPANDS, ...OWN_TIMING },
      { fetch: yielding('url method headers encoding', fetch) },
    ),
  },
};
