import type { Clock } from '../async/clock.js';
import type { DeclaredCap } from './declare.js';

/** A function that computes may well wait once, for something to load. */
const BATCHES_TO_JUDGE = 3;

const idleBatchesInARow = new WeakMap<DeclaredCap, number>();

/**
 * An async function may just compute. What tells it from one that waits is an idle thread.
 * The answer is to be called once, at the end of a batch, and says whether the cap is one that waits.
 */
export function watchIdleness(cap: DeclaredCap, clock: Clock): () => boolean {
  const idleMs = (): number => clock.idleMs?.() ?? 0;
  const [since, idleBefore] = [clock.now(), idleMs()];
  return () => {
    const wasIdle = idleMs() - idleBefore > (clock.now() - since) / 2;
    const count = wasIdle ? (idleBatchesInARow.get(cap) ?? 0) + 1 : 0;
    idleBatchesInARow.set(cap, count);
    return count >= BATCHES_TO_JUDGE;
  };
}
