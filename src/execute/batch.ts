import { cancellation, collateral, Scope } from '../async/scope.js';
import { Condition, ignore } from '../async/waiting.js';
import type { ItemPlace } from '../events/events.js';
import { type FailedInput, Failure } from '../events/failure.js';
import type { Step } from '../plan/machine.js';
import type { Read, ScopePlan } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { times } from '../values/arrays.js';
import { Column } from '../values/column.js';
import type { ItemSources } from '../values/item-batch.js';
import type { Source } from '../values/item.js';
import { preview } from '../values/preview.js';
import type { WholeValue } from '../values/value.js';
import { Cell } from './cell.js';
import { RunContext } from './context.js';
import { Rows } from './map/rows.js';
import { ROOT_ROW } from './observer.js';
import type { ItemAddress } from './options.js';
import { PendingRows } from './pending-rows.js';

/** What a batch has if it belongs to a map. */
interface MapContext {
  readonly outer: Batch;
  readonly items: Rows;
  /** For progress: the fraction of a step's work that one row is, or 0 while the map's length is unknown. */
  readonly share: number;
  readonly scope: Scope;
  onFailure(batch: Batch, row: number, failure: Failure): void;
}

const MAX_FAILED_LINE = 1 << 16;
const DISPOSED = cancellation('ABORTED', 'internal', 'the batch is over');

/**
 * Rows that go through the units of one scope together. A row is one item's pass through the body
 * of a map: it has its own values, and succeeds or fails by itself. The machine itself is a batch
 * of one row.
 */
export class Batch {
  private static count = 0;
  readonly id = Batch.count++;
  readonly scope: Scope;
  readonly size: number;
  readonly rows: readonly number[];
  readonly share: number;
  /** The rows that have failed, and those never begun because an earlier map dropped their item. */
  readonly lost = new Set<number>();
  /** Rows whose results have begun to leave their map, and which therefore can no longer be dropped. */
  readonly passedOn = new Set<number>();
  /** By node and row: the sources of the nodes that are files, as an input or a result of `open` is. */
  readonly files = new Map<string, (Source | undefined)[]>();
  /** Cancelled when the batch's values are released. */
  readonly lifetime = new Scope();
  /** Called when rows have ended, or some have a new value. */
  onChange = ignore;
  readonly rowsEnded = new Condition();
  /** For each row, how many units it has yet to leave. */
  private readonly unitsLeft: number[];
  private lastPlace: { readonly row: number; readonly place: ItemPlace } | undefined;
  /** By slot, the rows whose value is absent because a failure went to an `error` output. */
  private failedOver: Map<string, Set<number>> | undefined;
  /** By step, the rows whose results were stored by an earlier run. */
  private reused: Map<Step, boolean[]> | undefined;
  private readonly cells = new Map<string, Cell>();

  constructor(
    readonly context: RunContext,
    readonly plan: ScopePlan,
    readonly mapContext?: MapContext,
  ) {
    this.scope = mapContext ? new Scope(mapContext.scope) : context.scope;
    this.size = mapContext?.items.size ?? 1;
    this.rows = times(this.size, (row) => row);
    this.unitsLeft = new Array<number>(this.size).fill(plan.units.length);
    this.share = mapContext?.share ?? 1;
    this.scope.onCancel((reason) => {
      for (const cell of this.cells.values()) cell.interrupt(reason);
    });
  }

  cell(slot: string): Cell {
    let cell = this.cells.get(slot);
    if (cell === undefined) {
      const { observer } = this.context.options;
      const onValue =
        observer &&
        ((row: number, value: WholeValue) => observer.completed(slot, this.idOf(row), value));
      cell = new Cell(this.plan.readers.get(slot) ?? [], this.size, () => this.onChange(), onValue);
      this.cells.set(slot, cell);
    }
    return cell;
  }

  /**
   * The next rows of the list for which each of these reads has been produced, is absent, or has
   * begun to stream.
   */
  async ready(reads: readonly Read[], pending: PendingRows): Promise<readonly number[]> {
    for (;;) {
      this.scope.throwIfCancelled();
      const open = reads.filter((read) => !this.cell(read.slot).isComplete);
      if (open.length === 0) return pending.takeAll();
      const cells = open.map(({ slot }) => this.cell(slot));
      const rows = pending.take((row) => cells.every((cell, at) => cell.isReady(open[at]!, row)));
      if (rows.length > 0) return rows;
      // One row needs them all, so it waits for any that it lacks.
      const lacking =
        pending.size > 1
          ? undefined
          : cells.find((cell, at) => !cell.isReady(open[at]!, pending.first!));
      await (lacking?.changed.wait() ?? Promise.race(cells.map(({ changed }) => changed.wait())));
    }
  }

  /** A unit has given these rows all of its values, and can no longer fail them. */
  leave(rows: readonly number[]): void {
    for (let at = 0; at < rows.length; at++) this.unitsLeft[rows[at]!]!--;
    this.rowsEnded.notify();
    this.onChange();
  }

  /** Like `leave`, for a step. The observer is told too. */
  leaveStep(step: Step, rows: readonly number[]): void {
    const { observer } = this.context.options;
    if (observer)
      for (const row of rows) if (this.isAlive(row)) observer.left(step, this.idOf(row));
    this.leave(rows);
  }

  hasEnded(row: number): boolean {
    return this.unitsLeft[row] === 0;
  }

  /** What a read gives one row. */
  valueOf(read: Read, row: number): Argument | undefined {
    const { mapContext } = this;
    if (mapContext && read.depth < this.plan.depth)
      return mapContext.outer.valueOf(read, mapContext.items.outerRowOf(row));
    return read.as === 'item'
      ? mapContext?.items.of(read.node).items[row]
      : this.cell(read.slot).get(read, row);
  }

  /** What a read gives several rows, which must have whole values. */
  columnOf(read: Read, rows: readonly number[]): Column {
    const { mapContext } = this;
    if (mapContext && read.depth < this.plan.depth) {
      return mapContext.outer.columnOf(
        read,
        rows.map((row) => mapContext.items.outerRowOf(row)),
      );
    }
    return read.as === 'item'
      ? Column.ofItems({ items: mapContext!.items.of(read.node).pick(rows) })
      : this.cell(read.slot).column(rows);
  }

  /** Those of the rows for which the read gives nothing. */
  absentAmong(read: Read, rows: readonly number[]): readonly number[] {
    if (read.as === 'item') return [];
    const cell = this.holderOf(read).cell(read.slot);
    if (!cell.hasAbsences) return [];
    return rows.filter((row) =>
      read.depth < this.plan.depth ? !this.valueOf(read, row) : cell.isAbsent(read, row),
    );
  }

  /** These slots are absent in this row because of a failure, so no default may stand in for them. */
  noteFailure(slots: readonly string[], row: number): void {
    const all = (this.failedOver ??= new Map<string, Set<number>>());
    for (const slot of slots) all.set(slot, (all.get(slot) ?? new Set<number>()).add(row));
  }

  lacksForFailure(read: Read, row: number): boolean {
    const { mapContext } = this;
    if (mapContext && read.depth < this.plan.depth)
      return mapContext.outer.lacksForFailure(read, mapContext.items.outerRowOf(row));
    return this.failedOver?.get(read.slot)?.has(row) === true;
  }

  noteReused(step: Step, rows: readonly number[]): void {
    const all = (this.reused ??= new Map<Step, boolean[]>());
    const marks = all.get(step) ?? new Array<boolean>(this.size);
    for (const row of rows) marks[row] = true;
    all.set(step, marks);
  }

  wasReused(step: Step, row: number): boolean {
    const { mapContext } = this;
    if (this.reused?.get(step)?.[row]) return true;
    return mapContext?.outer.wasReused(step, mapContext.items.outerRowOf(row)) === true;
  }

  /** Whether the read gives every row the same, because it comes from one row further out. */
  isShared(read: Read): boolean {
    const { mapContext } = this;
    if (mapContext === undefined || read.depth === this.plan.depth) return false;
    return mapContext.items.haveOneOuterRow || mapContext.outer.isShared(read);
  }

  /** The batch that has the read's values: this one, or one further out. */
  holderOf({ depth }: Pick<Read, 'depth'>): Batch {
    return depth < this.plan.depth ? this.mapContext!.outer.holderOf({ depth }) : this;
  }

  isAlive(row: number): boolean {
    return this.lost.size === 0 || !this.lost.has(row);
  }

  /** A row has failed for good. Its map decides how far that reaches. */
  fail(row: number, cause: Failure): void {
    if (this.scope.reason !== undefined || this.lost.has(row)) return;
    const failure = this.locate(row, cause);
    this.lost.add(row);
    if (this.mapContext === undefined) return this.scope.fail(failure);
    this.mapContext.onFailure(this, row, failure);
    if (this.lost.size === this.size) this.scope.cancel(collateral(failure));
    else for (const cell of this.cells.values()) cell.abort(row, collateral(failure));
  }

  /** Adds the row's item and source, unless a map further in has or another row may be at fault. */
  locate(row: number, failure: Failure): Failure {
    if (failure.item !== undefined || failure.shared || this.mapContext === undefined)
      return failure;
    return failure.with({ ...this.whereIs(row), input: this.inputOf(row) });
  }

  idOf(row: number): string {
    return this.mapContext ? `${this.id} ${row}` : ROOT_ROW;
  }

  /** The last answer is kept, since a call may log many lines. */
  whereIs(row: number): ItemPlace {
    if (this.lastPlace?.row === row) return this.lastPlace.place;
    const [items, file] = [this.mapContext?.items, this.fileOf(row)];
    const path = file?.line === undefined ? file?.path : undefined;
    const place = {
      item: items?.indexOf(row),
      source: path ?? (items && preview(items.itemOf(row))),
      ...(this.context.options.observer && { row: this.idOf(row) }),
    };
    this.lastPlace = { row, place };
    return place;
  }

  /** The line or the file of the run's input that a row stands for, if that is known. */
  inputOf(row: number): FailedInput | undefined {
    if (this.mapContext === undefined) return undefined;
    const { outer, items } = this.mapContext;
    if (outer.mapContext) return outer.inputOf(items.outerRowOf(row));
    const lines = this.context.plan.inputs.find(({ name, lines }) => lines && items.has(name));
    const item = lines && items.of(lines.name).at(row);
    if (item)
      return item.roughSize > MAX_FAILED_LINE
        ? undefined
        : { line: item.bytes().toString(), index: items.indexOf(row) };
    const path = items.sourceOf(row)?.path;
    return path === undefined ? undefined : { path };
  }

  addressOf(row: number): ItemAddress {
    if (this.mapContext === undefined) return [];
    const { outer, items } = this.mapContext;
    return [...outer.addressOf(items.outerRowOf(row)), items.indexOf(row)];
  }

  fileOf(row: number): Source | undefined {
    const { mapContext } = this;
    return (
      mapContext &&
      (mapContext.items.sourceOf(row) ?? mapContext.outer.fileOf(mapContext.items.outerRowOf(row)))
    );
  }

  filesOf(rows: readonly number[]): ItemSources {
    return this.hasOneFile ? this.fileOf(0) : rows.map((row) => this.fileOf(row));
  }

  get weight(): number {
    let total = 0;
    for (const cell of this.cells.values()) total += cell.weight;
    return total;
  }

  /** Releases the values of these rows, without waiting for the rest of the batch. */
  forget(rows: readonly number[]): void {
    for (const cell of this.cells.values()) cell.forget(rows);
  }

  dispose(): void {
    this.lifetime.cancel(DISPOSED);
    for (const cell of this.cells.values()) cell.dispose();
    this.mapContext?.items.release();
    this.scope.close();
  }

  private get hasOneFile(): boolean {
    if (this.mapContext === undefined) return true;
    const { items, outer } = this.mapContext;
    return items.haveOneSource && (items.haveOneOuterRow || outer.hasOneFile);
  }
}
