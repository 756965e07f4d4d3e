import type { Failure } from '../../events/failure.js';
import type { Waiting } from './stall.js';
import type { Span, Tally } from './tally.js';

export interface Observer {
  /** A node's tally has changed: its state, if `now`. */
  changed?(node: number, tally: Tally, now: boolean): void;
  span?(span: Span): void;
  failed?(failure: Failure): void;
  warn?(failure: Failure): void;
  /** Nothing can run here for the moment. */
  rested?(waits: readonly Waiting[]): void;
}
