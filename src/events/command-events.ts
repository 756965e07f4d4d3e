import type { RunEvent, StopCounts } from './events.js';
import type { Failure } from './failure.js';

/** What a run tells about its inputs, results and ending, beside the engine's own events. */
export type CommandEvent =
  | RunEvent
  /** An input that is read as it comes has given more: items of a sequence, or else bytes. */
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
  /** What had been recorded when the run broke off. */
  | { readonly type: 'partial'; readonly path: string }
  | {
      readonly type: 'argument';
      readonly step: string | undefined;
      readonly option: string | undefined;
      readonly outcome: string;
      readonly failure?: Failure;
    }
  /** `early` is before the run has begun, which is then stopped as it does. */
  | { readonly type: 'stopping'; readonly early: boolean }
  | ({ readonly type: 'stopped_input' } & StopCounts)
  | { readonly type: 'stop_failed'; readonly failure: Failure }
  | { readonly type: 'aborting'; readonly graceSeconds: number };
