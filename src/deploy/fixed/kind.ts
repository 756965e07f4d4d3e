export { dismiss, join } from './join.js';
export { serve } from './serve.js';
