/** What one node has done so far. */
export interface Tally {
  /** It is `starting` until its `onStart` has returned. */
  state: 'starting' | 'running' | 'done' | 'failed' | 'cancelled';
  itemsIn: number;
  itemsOut: number;
  /** Time in its own code, and in the promises of that. */
  busyMs: number;
  /** Time for which it had no input, or no room for its output. */
  waitingMs: number;
  /** The most items that waited on one of its inputs. */
  queueHighWater: number;
}

export function emptyTally(): Tally {
  return { state: 'starting', itemsIn: 0, itemsOut: 0, busyMs: 0, waitingMs: 0, queueHighWater: 0 };
}

export function isAlive({ state }: Tally): boolean {
  return state === 'starting' || state === 'running';
}

/** A stretch of a node's work, in milliseconds since 1970 so that processes agree. */
export interface Span {
  readonly node: number;
  readonly start: number;
  readonly end: number;
  readonly items: number;
}
