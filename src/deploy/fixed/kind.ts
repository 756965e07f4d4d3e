export { dismiss } from './call.js';
export { join } from './join.js';
export { serve } from './serve.js';
