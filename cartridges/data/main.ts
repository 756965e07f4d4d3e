import { serve } from 'capdag/sdk';

import { growYoungHeap } from '../common/young-heap.js';
import { cartridge } from './cartridge.js';

growYoungHeap();
serve(cartridge);
