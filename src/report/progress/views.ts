import type { CommandEvent } from '../../events/command-events.js';
import type { Emit } from '../../events/events.js';
import { LiveView } from './live.js';
import { PlainView } from './plain.js';

export interface View {
  read?: Emit<CommandEvent>;
  close(): void;
}

export const VIEWS = { live: LiveView, plain: PlainView };
