import { constants } from 'node:os';

import type { Verdict } from '../events/command-events.js';
import type { Failure } from '../events/failure.js';

export const EXIT = { completed: 0, failed: 1, usage: 2, tolerated: 3 } as const;

export function exitFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

export function failedWith(failure: Failure): Verdict {
  return { outcome: 'failed', exit: failure.kind === 'Usage' ? EXIT.usage : EXIT.failed, failure };
}
