import { serveBundled } from '../common/serve.js';
import { cartridge } from './cartridge.js';

serveBundled(cartridge);
