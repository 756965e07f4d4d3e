import type { Outcome } from './events.js';
import type { Failure } from './failure.js';

/** How a run ended. */
export interface Verdict {
  readonly outcome: Outcome;
  /** The status that the command exits with. */
  readonly exit: number;
  /** Why it failed. */
  readonly failure?: Failure;
  /** Stdout's reader has gone, so no summary is printed. */
  readonly silent?: boolean;
}

/** The last three are what a shell reports after SIGINT, SIGPIPE and SIGTERM. */
export const EXIT = {
  completed: 0,
  failed: 1,
  usage: 2,
  tolerated: 3,
  interrupted: 130,
  brokenPipe: 141,
  terminated: 143,
} as const;

export const COMPLETED: Verdict = { outcome: 'completed', exit: EXIT.completed };
export const TOLERATED: Verdict = { outcome: 'tolerated', exit: EXIT.tolerated };

export function failedWith(failure: Failure): Verdict {
  return { outcome: 'failed', exit: failure.kind === 'Usage' ? EXIT.usage : EXIT.failed, failure };
}
