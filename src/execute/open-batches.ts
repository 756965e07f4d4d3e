import type { MapUnit } from '../plan/plan.js';
import { Roster, type Spot } from '../stream/roster.js';
import type { Scope } from '../stream/scope.js';
import { Wakeup } from '../stream/waiting.js';
import type { Batch } from './batch.js';
import type { Collector } from './collector.js';
import type { Rows } from './rows.js';
import { Waitlist } from './waitlist.js';
import { type Budget, placesFor } from './window.js';
import type { Zip } from './zip.js';

interface OpenBatch {
  readonly batch: Batch;
  readonly rows: Rows;
  readonly uncollected: Waitlist;
  finished: Promise<void>;
  isFinished: boolean;
  charged: number;
  places: number;
  inAll?: Spot<OpenBatch>;
  inOffered?: Spot<OpenBatch>;
}

/** The batches in a map's window. Their runs go to its collectors in order, or as they end. */
export class OpenBatches {
  /** Places of the window. */
  occupied = 0;
  /** Oldest first. */
  private readonly all = new Roster<OpenBatch>();
  /** Under `firstCome`: those in which runs have ended, in that order. */
  private readonly offered = new Roster<OpenBatch>();
  private readonly changed = new Wakeup();
  private intakeOver = false;

  constructor(
    private readonly collectors: readonly Collector[],
    private readonly map: MapUnit,
    private readonly budget: Budget,
    private readonly scope: Scope,
  ) {
    scope.onCancel(() => this.changed.notify());
  }

  /** `work` takes the batch to its end. Answers once it has. */
  add(batch: Batch, rows: Rows, work: () => Promise<void>): Promise<void> {
    const open: OpenBatch = {
      batch,
      rows,
      uncollected: new Waitlist(batch.runs, !this.map.firstCome),
      finished: Promise.resolve(),
      isFinished: false,
      charged: 0,
      places: 0,
    };
    this.charge(open, this.budget.overheadOf(rows.size, this.map.steps.length) + rows.load);
    this.occupy(open, placesFor(rows.size));
    open.inAll = this.all.add(open);
    if (batch.size > 1) batch.onEnded = () => this.offer(open);
    open.finished = work().then(() => this.finish(open));
    this.scope.spawn(open.finished);
    this.changed.notify();
    return open.finished;
  }

  endIntake(): void {
    this.intakeOver = true;
    this.changed.notify();
  }

  async collect(zip: Zip): Promise<void> {
    while (this.collectors.length > 0 && (this.all.size > 0 || !this.intakeOver)) {
      this.scope.throwIfCancelled();
      const open = (this.map.firstCome ? this.offered : this.all).first;
      if (open === undefined) await this.changed.wait();
      else if (open.batch.size === 1) await this.collectOne(open, zip);
      else await this.collectEnded(open, zip);
    }
  }

  dispose(): void {
    for (const open of this.all.members()) this.retire(open);
  }

  /** Some of its runs have ended. */
  private offer(open: OpenBatch): void {
    if (this.collectors.length === 0) return;
    if (this.map.firstCome && !open.inOffered?.member) open.inOffered = this.offered.add(open);
    this.changed.notify();
  }

  private finish(open: OpenBatch): void {
    // With nothing to put in order, a slow run need not hold the window.
    if (this.collectors.length === 0) return this.retire(open);
    this.charge(open, open.batch.weight);
    open.isFinished = true;
    this.offer(open);
  }

  /** A run by itself may be collected while it goes on. */
  private async collectOne(open: OpenBatch, zip: Zip): Promise<void> {
    const { batch, rows, finished } = open;
    const added = this.collectors.map(async (collector) => {
      await collector.due(batch, finished);
      await collector.add(batch, rows, batch.runs, zip.unbounded);
    });
    await this.scope.race(Promise.all([...added, finished]));
    this.retire(open);
  }

  private async collectEnded(open: OpenBatch, zip: Zip): Promise<void> {
    const { batch, rows, uncollected, isFinished } = open;
    this.offered.remove(open.inOffered);
    const runs = isFinished
      ? uncollected.takeAll()
      : uncollected.take((run) => batch.hasEnded(run));
    if (runs.length > 0) {
      const added = this.collectors.map((each) => each.add(batch, rows, runs, zip.unbounded));
      await this.scope.race(Promise.all(added));
      if (uncollected.size > 0) {
        // A straggler takes no more of the window, or of memory, than it would have by itself.
        batch.forget(runs);
        this.occupy(open, placesFor(uncollected.size));
      }
    } else if (!isFinished && !this.map.firstCome) await this.changed.wait();
    if (isFinished) this.retire(open);
  }

  private occupy(open: OpenBatch, places: number): void {
    const more = places - open.places;
    this.occupied += more;
    open.places = places;
    if (more < 0) this.budget.changed.notify();
  }

  private charge(open: OpenBatch, bytes: number): void {
    open.charged += bytes;
    this.budget.charge(bytes);
  }

  private retire(open: OpenBatch): void {
    if (!this.all.remove(open.inAll)) return;
    this.occupy(open, 0);
    this.offered.remove(open.inOffered);
    open.batch.dispose();
    this.budget.charge(-open.charged);
  }
}
