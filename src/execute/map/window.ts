import type { ScopePlan } from '../../plan/plan.js';
import { Condition } from '../../async/waiting.js';

/** How many rows of one map may be under way, or finished and waiting for an older one. */
const WINDOW = 256;
/** Enough rows to keep one worker of a farm busy. */
const ROWS_PER_WORKER = 128;
const BUDGET_BYTES = 1 << 25;
/** What a batch costs beside its values: at the least, for each of its steps, and for each call. */
const [BATCH_BYTES, STEP_BYTES, CALL_BYTES] = [1 << 15, 1 << 13, 1 << 7];

const MAX_BATCH = 8192;
/** Rows times steps. */
const MAX_CALLS = 4 * MAX_BATCH;

export function largestBatch(steps: number): number {
  return Math.min(MAX_BATCH, Math.ceil(MAX_CALLS / steps));
}

/** The rows of a batch go one after another, so a large one takes only a part of the window. */
export function placesFor(rows: number): number {
  return Math.min(rows, WINDOW / 8);
}

/** The workers of the widest farm. */
export function maxWorkersIn({ units }: ScopePlan): number {
  const counts = units.flatMap((unit) => {
    if (unit.kind === 'map') return maxWorkersIn(unit.body);
    return unit.kind === 'chain' ? unit.steps.map(({ farm }) => farm?.workers ?? 1) : [];
  });
  return counts.reduce((a, b) => Math.max(a, b), 1);
}

/** The bytes that all the maps of a run share. */
export class Budget {
  readonly changed = new Condition();
  private used = 0;
  private readonly window: number;
  private readonly bytes: number;
  /**
   * How many rows at once the user has asked for. A row's overhead is capped so that they all fit.
   */
  private readonly promised: number;

  constructor(jobs: number, workers: number) {
    this.window = Math.max(WINDOW, 2 * jobs, workers * ROWS_PER_WORKER);
    this.bytes = (BUDGET_BYTES * this.window) / WINDOW;
    this.promised = Math.max(jobs, workers);
  }

  /**
   * A map's oldest row may always start, so the budget can never stall a run. Each level of nesting
   * has some more, or the finished rows of an outer map would starve the one that they wait for.
   */
  admits(open: number, depth: number): boolean {
    return open === 0 || (open < this.window && this.used < this.bytes * (2 - 2 ** (1 - depth)));
  }

  /** What to charge for a batch, so that nested maps and wide bodies cannot multiply without bound. */
  overheadOf(rows: number, steps: number): number {
    const forSteps = Math.min(steps * STEP_BYTES, this.bytes / this.promised / 2);
    return Math.max(BATCH_BYTES, forSteps + steps * rows * CALL_BYTES);
  }

  charge(bytes: number): void {
    this.used += bytes;
    if (bytes < 0) this.changed.notify();
  }
}
