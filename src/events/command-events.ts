import type { RunEvent, StopCounts } from './events.js';
import type { Failure } from './failure.js';

/** The engine's events, plus those about a run's inputs, results and ending. */
export type CommandEvent =
  | RunEvent
  /** A streamed input has delivered more: items of a sequence, or else bytes. */
  | {
      readonly type: 'received';
      readonly input: string;
      readonly items: number;
      readonly bytes: number;
      readonly ended: boolean;
    }
  /** Some more items of an output have been written. */
  | { readonly type: 'written'; readonly items: number }
  | { readonly type: 'published'; readonly output: string; readonly path: string }
  /** A live run has begun to write the result `target`, which can be watched at `path`. */
  | {
      readonly type: 'growing';
      readonly output: string;
      readonly path: string;
      readonly target: string;
    }
  /** The partial recording of a feed that a failed or aborted run has left. */
  | { readonly type: 'partial'; readonly path: string }
  | {
      readonly type: 'argument';
      readonly step: string | undefined;
      readonly option: string | undefined;
      readonly outcome: string;
      readonly failure?: Failure;
    }
  /** With `early`, the run has not begun yet, and is stopped as soon as it does. */
  | { readonly type: 'stopping'; readonly early: boolean; readonly exit: number }
  | ({ readonly type: 'stopped_input' } & StopCounts)
  | { readonly type: 'stop_failed'; readonly failure: Failure }
  | { readonly type: 'aborting'; readonly graceSeconds: number };
