import type { Clock } from '../async/clock.js';
import type { DeclaredCap } from './declare.js';

/* An async function that waits is told from one that computes by whether the thread goes idle. */

/** A function that computes may well wait once, for something to load. */
const MIN_IDLE_BATCHES = 3;

/** The result tells whether the thread has been idle for most of the time since now. */
export function timeIdleness(clock: Clock): () => boolean {
  const idleMs = (): number => clock.idleMs?.() ?? 0;
  const [since, idleBefore] = [clock.now(), idleMs()];
  return () => idleMs() - idleBefore > (clock.now() - since) / 2;
}

const idleBatchesInARow = new WeakMap<DeclaredCap, number>();

/** Call the result once, at the end of a batch. It returns whether the cap is one that waits. */
export function watchIdleness(cap: DeclaredCap, clock: Clock): () => boolean {
  const wasIdle = timeIdleness(clock);
  return () => {
    const count = wasIdle() ? (idleBatchesInARow.get(cap) ?? 0) + 1 : 0;
    idleBatchesInARow.set(cap, count);
    return count >= MIN_IDLE_BATCHES;
  };
}
