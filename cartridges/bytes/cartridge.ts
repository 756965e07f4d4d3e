import type { CartridgeSpec } from 'capdag/sdk';

import { fetch } from './fetch.js';
import { gunzip, gzip } from './gzip.js';
import { sha256 } from './sha256.js';

export const cartridge: CartridgeSpec = {
  name: 'bytes',
  version: '1.0.0',
  description: 'Hashes, compresses and downloads bytes.',
  caps: { sha256, gzip, gunzip, fetch },
};
