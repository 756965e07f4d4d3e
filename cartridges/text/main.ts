import { serve } from 'capdag/sdk';

import { limitYoungHeap } from '../common/young-heap.js';
import { cartridge } from './cartridge.js';

limitYoungHeap();
serve(cartridge);
