import type { Clock } from '../../async/clock.js';
import { Scope, UNWANTED } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';

/** From this size on, a batch's overhead does not matter. Nor is it worth pausing for fewer rows than this. */
const ENOUGH_ROWS = 64;
/** Time for a cartridge that has only just started to give a quick answer. */
const PATIENCE_MS = 25;
/** Pure steps only compute, so once several rows are under way, more would just queue behind them. */
const PURE_PATIENCE_MS = 500;
/**
 * The map pauses after the 1st, 8th and 64th batch of one size, since a busy cartridge may answer
 * late and yet be quick.
 */
const TRIALS = [1, 8, 64];

/**
 * Pauses a few times while a map's batches are small, for an answer that may make them larger. The
 * window would otherwise fill with batches of one before the first has shown how quick the steps are.
 */
export class SlowStart {
  private largest = 0;
  /** The batches that have begun since the size last grew. */
  private count = 0;

  constructor(
    private readonly clock: Clock,
    private readonly scope: Scope,
    /** Resolves once the rows that have begun no longer wait for their cartridges. */
    private readonly admitted: () => Promise<unknown>,
    private readonly isPure: boolean,
  ) {}

  /** What to wait for after beginning a batch, with `left` more rows at hand. */
  after(size: number, left: number, finished: Promise<void>): Promise<void> | undefined {
    if (size > this.largest) [this.largest, this.count] = [size, 0];
    const isTrial = TRIALS.includes(++this.count) && this.largest < ENOUGH_ROWS;
    return isTrial && left >= ENOUGH_ROWS ? this.briefly(finished) : undefined;
  }

  private async briefly(finished: Promise<void>): Promise<void> {
    const scope = new Scope(this.scope);
    // Only the first is sure to be admitted: a later one may be queued behind a call that never ends.
    const isFirst = this.largest === 1 && this.count === 1;
    const started = isFirst ? this.admitted() : Promise.resolve();
    const ms = this.isPure && this.count > 1 ? PURE_PATIENCE_MS : PATIENCE_MS;
    const overdue = started.then(() => scope.sleep(this.clock, ms));
    try {
      await scope.race(Promise.race([finished, overdue.catch(ignore)]));
    } finally {
      scope.cancel(UNWANTED);
      scope.close();
    }
  }
}
