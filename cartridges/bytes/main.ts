import { serve } from 'capdag/sdk';

import { settleYoungHeap } from '../common/young-heap.js';
import { cartridge } from './cartridge.js';

settleYoungHeap();
serve(cartridge);
