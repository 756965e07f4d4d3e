import { serve } from 'capdag/sdk';

import { limitYoungHeap } from '../common/young-heap.js';
import { concat, count, take } from './basics.js';
import { batch } from './batch.js';
import { sort } from './sort.js';

limitYoungHeap();
serve({
  name: 'sequence',
  version: '1.0.0',
  description: 'Counts, cuts, joins and orders sequences.',
  caps: { count, take, concat, batch, sort },
});
