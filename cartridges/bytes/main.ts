import { serve } from 'capdag/sdk';

import { limitYoungHeap } from '../common/young-heap.js';
import { fetch } from './fetch.js';
import { gunzip, gzip } from './gzip.js';
import { sha256 } from './sha256.js';

limitYoungHeap();
serve({
  name: 'bytes',
  version: '1.0.0',
  description: 'Hashes, compresses and downloads bytes.',
  caps: { sha256, gzip, gunzip, fetch },
});
