import type { Tell } from '../../events/command-events.js';
import { LiveView } from './live.js';
import { PlainView } from './plain.js';

export interface View {
  read?: Tell;
  close(): void;
}

export const VIEWS = { live: LiveView, plain: PlainView };
