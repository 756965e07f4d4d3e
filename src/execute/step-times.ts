import type { StepStatistics } from '../events/events.js';
import type { Clock } from '../async/clock.js';

/**
 * Where one step's time goes. The host sees whose turn it is in a plain request. In a batch or a
 * fused one it sees only that the request is open, and the cartridge reports the rest.
 */
export class StepTimes {
  reportedMs = 0;
  /** The times of the steps that are fused with this one, itself included. */
  fusedWith: readonly StepTimes[] | undefined;
  /**
   * Calls in the step, calls that wait for admission, open requests, and requests in which the step
   * is at work.
   */
  private readonly counts = { present: 0, queued: 0, open: 0, busy: 0 };
  /** For how long each count has been above 0. */
  private readonly wall = { present: 0, open: 0, busy: 0 };
  private turnsMs = 0;
  private crowdedMs = 0;
  private since = 0;

  constructor(private readonly clock: Clock) {}

  change(what: keyof StepTimes['counts'], by: number): number {
    this.account();
    return (this.counts[what] += by);
  }

  read(): Pick<StepStatistics, 'busyMs' | 'workMs' | 'waitingMs' | 'crowdedMs'> {
    this.account();
    const { wall, reportedMs, fusedWith = [] } = this;
    // Reports of calls that overlapped add up to more than the wall time. The slowest step of a
    // request is then taken to have been busy throughout, and the others in proportion.
    const slowest = fusedWith.reduce((most, each) => Math.max(most, each.reportedMs), reportedMs);
    const scale = slowest > 0 ? Math.min(1, (wall.open - wall.busy) / slowest) : 0;
    const busyMs = wall.busy + reportedMs * Math.max(0, scale);
    const waitingMs = Math.max(0, wall.present - busyMs);
    return { busyMs, workMs: this.turnsMs + reportedMs, waitingMs, crowdedMs: this.crowdedMs };
  }

  private account(): void {
    const { counts, wall } = this;
    const now = this.clock.now();
    const passed = now - this.since;
    this.since = now;
    if (counts.present > 0) wall.present += passed;
    if (counts.open > 0) wall.open += passed;
    if (counts.busy > 0) wall.busy += passed;
    if (counts.open > 0 && counts.queued > 0) this.crowdedMs += passed;
    this.turnsMs += counts.busy * passed;
  }
}
