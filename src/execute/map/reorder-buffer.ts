import type { MapUnit } from '../../plan/plan.js';
import { LinkedList, type ListNode } from '../../async/linked-list.js';
import { Scope } from '../../async/scope.js';
import { Condition } from '../../async/waiting.js';
import { Batch } from '../batch.js';
import { PendingRows } from '../pending-rows.js';
import { Collector } from './collector.js';
import { Budget, placesFor } from './window.js';

interface OpenBatch {
  readonly batch: Batch;
  readonly uncollected: PendingRows;
  finished: Promise<void>;
  isFinished: boolean;
  charged: number;
  places: number;
  inAll?: ListNode<OpenBatch>;
  inOffered?: ListNode<OpenBatch>;
}

/** The batches in a map's window. Their rows go to its collectors in order, or as they end. */
export class ReorderBuffer {
  /** How many places of the window are in use. */
  occupied = 0;
  /** Oldest first. */
  private readonly all = new LinkedList<OpenBatch>();
  /** Under `firstCome`: the batches in which rows may have ended, in the order in which they did. */
  private readonly offered = new LinkedList<OpenBatch>();
  private readonly changed = new Condition();
  private isInputOver = false;

  constructor(
    private readonly collectors: readonly Collector[],
    private readonly map: MapUnit,
    private readonly budget: Budget,
    private readonly scope: Scope,
  ) {
    scope.onCancel(() => this.changed.notify());
  }

  /** `work` takes the batch to its end. Resolves once it has. */
  add(batch: Batch, work: () => Promise<void>): Promise<void> {
    const open: OpenBatch = {
      batch,
      uncollected: new PendingRows(batch.rows, !this.map.firstCome),
      finished: Promise.resolve(),
      isFinished: false,
      charged: 0,
      places: 0,
    };
    this.charge(
      open,
      this.budget.overheadOf(batch.size, this.map.steps.length) + batch.mapContext!.items.load,
    );
    this.occupy(open, placesFor(batch.size));
    open.inAll = this.all.add(open);
    if (this.collectors.length > 0) batch.onChange = () => this.offer(open);
    open.finished = work().then(() => this.finish(open));
    this.scope.spawn(open.finished);
    return open.finished;
  }

  endInput(): void {
    this.isInputOver = true;
    this.changed.notify();
  }

  /** `onCollected` is called whenever the collectors have taken rows that have ended. */
  async collect(onCollected: () => void): Promise<void> {
    while (this.collectors.length > 0 && (this.all.size > 0 || !this.isInputOver)) {
      this.scope.throwIfCancelled();
      const open = (this.map.firstCome ? this.offered : this.all).first;
      if (open === undefined) await this.changed.wait();
      else if (await this.collectFrom(open)) onCollected();
    }
  }

  dispose(): void {
    for (const open of this.all.members()) this.retire(open);
  }

  private offer(open: OpenBatch): void {
    if (!open.inAll?.member) return;
    if (this.map.firstCome && !open.inOffered?.member) open.inOffered = this.offered.add(open);
    if (this.map.firstCome || this.all.first === open) this.changed.notify();
  }

  private finish(open: OpenBatch): void {
    // With nothing to put in order, a slow row need not hold the window.
    if (this.collectors.length === 0) return this.retire(open);
    this.charge(open, open.batch.weight);
    open.isFinished = true;
    this.offer(open);
  }

  /** Returns whether it found any rows to take. */
  private async collectFrom(open: OpenBatch): Promise<boolean> {
    const { batch, uncollected, isFinished } = open;
    const { collectors, map } = this;
    this.offered.remove(open.inOffered);
    let rows = isFinished ? uncollected.takeAll() : uncollected.take((row) => batch.hasEnded(row));
    const next = map.firstCome ? undefined : uncollected.first;
    if (rows.length > 0) {
      await this.scope.race(Promise.all(collectors.map((each) => each.add(batch, rows))));
    } else if (next !== undefined && collectors.some((each) => each.isStreaming(batch, next))) {
      rows = uncollected.take((row) => row === next);
      const ended = this.endOf(open, next);
      await this.scope.race(
        Promise.all([ended, ...collectors.map((each) => each.addEarly(batch, next, ended))]),
      );
    } else if (!isFinished && !map.firstCome) await this.changed.wait();
    if (isFinished) this.retire(open);
    else if (rows.length > 0 && uncollected.size > 0) {
      // A slow row must not keep the window or the memory of its whole batch.
      if (map.results.length === 0) batch.forget(rows);
      this.occupy(open, placesFor(uncollected.size));
    }
    return rows.length > 0;
  }

  private async endOf(open: OpenBatch, row: number): Promise<void> {
    while (!open.isFinished && !open.batch.hasEnded(row) && !this.scope.reason)
      await this.changed.wait();
    this.scope.throwIfCancelled();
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
