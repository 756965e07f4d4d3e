import type { Outcome } from './events.js';
import type { Failure } from './failure.js';

/** How a run of the command ended. */
export interface Verdict {
  readonly outcome: Outcome;
  readonly exit: number;
  /** Why it failed. */
  readonly failure?: Failure;
  /** Nobody reads its output any more, so there is nothing to say. */
  readonly silent?: boolean;
}

export const EXIT = { completed: 0, failed: 1, usage: 2, tolerated: 3 } as const;

export const COMPLETED: Verdict = { outcome: 'completed', exit: EXIT.completed };

export function failedWith(failure: Failure): Verdict {
  return { outcome: 'failed', exit: failure.kind === 'Usage' ? EXIT.usage : EXIT.failed, failure };
}
