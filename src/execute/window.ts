import { Wakeup } from '../stream/waiting.js';

/** How many batches of one map may be under way, or finished and waiting for an older one. */
const WINDOW = 256;
const BUDGET_BYTES = 1 << 25;
/** What a batch costs beside its values, so that nested maps cannot multiply without bound. */
export const BATCH_OVERHEAD = 1 << 15;

/** The bytes that all the maps of a run share. */
export class Budget {
  readonly changed = new Wakeup();
  private used = 0;
  private readonly window: number;

  constructor(jobs = 0) {
    this.window = Math.max(WINDOW, 2 * jobs);
  }

  /** A map's oldest run may always start, so the budget can never stall a run. */
  admits(open: number): boolean {
    return open === 0 || (open < this.window && this.used < (BUDGET_BYTES * this.window) / WINDOW);
  }

  charge(bytes: number): void {
    this.used += bytes;
    if (bytes < 0) this.changed.notify();
  }
}
