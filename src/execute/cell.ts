import { Failure } from '../events/failure.js';
import type { Read } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { times } from '../values/arrays.js';
import { Channel } from '../values/channel.js';
import { Column, NO_VALUE } from '../values/column.js';
import { LiveReference } from '../values/live-selector.js';
import type { WholeValue } from '../values/value.js';
import { Condition } from '../async/waiting.js';

/** Values that were given together. */
interface Delivery {
  readonly column: Column;
  readonly rows: readonly number[];
  /** Its rows that have not been forgotten. */
  needed: number;
}

type LiveValue = Channel | LiveReference;

/** One node in a batch: a value for each row, or none where it is absent. */
export class Cell {
  readonly changed = new Condition();
  /** Whether any row lacks a value. */
  hasAbsences = false;
  /**
   * By row: the delivery that has its value, `null` if it is absent or released, or `undefined` if
   * it has not come.
   */
  private readonly deliveries: (Delivery | null | undefined)[];
  private readonly positions: number[];
  private readonly held = new Set<Delivery>();
  /** By row: what each live reader is given in place of the whole value. */
  private readonly live = new Map<number, Map<Read, LiveValue>>();
  private missing: number;
  private unread: number;

  constructor(
    readonly readers: readonly Read[],
    size: number,
    private readonly onChange: () => void,
    private readonly onValue?: (row: number, value: WholeValue) => void,
  ) {
    this.deliveries = new Array<Delivery | undefined>(size);
    this.positions = new Array<number>(size);
    this.missing = size;
    this.unread = readers.length;
  }

  get isComplete(): boolean {
    return this.missing === 0;
  }

  /** Whether the read can start for this row. */
  isReady(read: Read, row: number): boolean {
    return this.deliveries[row] !== undefined || this.liveValue(read, row) !== undefined;
  }

  isAbsent(read: Read, row: number): boolean {
    if (this.liveValue(read, row)) return false;
    return this.deliveries[row]?.column.isAbsent(this.positions[row]!) ?? true;
  }

  liveAmong(read: Read, rows: readonly number[]): readonly number[] {
    return this.live.size === 0 ? [] : rows.filter((row) => this.liveValue(read, row));
  }

  get(read: Read, row: number): Argument | undefined {
    return this.liveValue(read, row) ?? this.deliveries[row]?.column.values[this.positions[row]!];
  }

  /** The whole values of these rows. They stay the cell's. */
  column(rows: readonly number[]): Column {
    const { deliveries, positions } = this;
    const first = deliveries[rows[0]!];
    // Mostly the rows of a batch stay together.
    if (first?.rows === rows && first.needed === rows.length) return first.column;
    const parts: Column[] = [];
    for (let from = 0, to = 0; from < rows.length; from = to) {
      const delivery = deliveries[rows[from]!];
      while (to < rows.length && deliveries[rows[to]!] === delivery) to++;
      const own = times(to - from, (at) => positions[rows[from + at]!]!);
      parts.push(delivery ? delivery.column.pick(own) : Column.of(own.map(() => undefined)));
    }
    return Column.concat(parts);
  }

  /** Takes over the values. With none they are absent. A row that has been set stays as it is. */
  set(rows: readonly number[], column?: Column): void {
    const delivery = column ? { column, rows, needed: 0 } : null;
    if (this.onValue)
      column?.values.forEach((value, at) => value && this.onValue!(rows[at]!, value));
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at]!;
      if (this.deliveries[row] !== undefined) continue;
      this.deliveries[row] = delivery;
      this.positions[row] = at;
      this.missing--;
      if (delivery) delivery.needed++;
    }
    this.hasAbsences ||= column === undefined || column.counts?.includes(NO_VALUE) === true;
    if (delivery) this.held.add(delivery);
    if (this.unread === 0) this.release();
    this.notify();
  }

  offer(read: Read, row: number, value: LiveValue): void {
    this.live.set(row, (this.live.get(row) ?? new Map<Read, LiveValue>()).set(read, value));
    this.notify();
  }

  /** The reader has finished with these rows. */
  close(read: Read, rows: readonly number[]): void {
    for (const row of this.liveAmong(read, rows)) {
      const value = this.liveValue(read, row);
      if (value instanceof Channel) value.close();
    }
  }

  /**
   * The reader has finished with all rows. After the last reader the values are released, so a long
   * run keeps no dead spools.
   */
  done(read: Read): void {
    this.close(read, [...this.live.keys()]);
    if (--this.unread === 0) this.release();
  }

  /** Nothing will read the values of these rows again. */
  forget(rows: readonly number[]): void {
    for (const row of rows) {
      const delivery = this.deliveries[row];
      if (!delivery) continue;
      this.deliveries[row] = null;
      if (--delivery.needed === 0 && this.held.delete(delivery)) delivery.column.release();
    }
  }

  get weight(): number {
    let total = 0;
    for (const { column } of this.held) total += column.weight;
    return total;
  }

  /** The whole batch is cancelled. */
  interrupt(reason: Failure): void {
    for (const row of this.live.keys())
      for (const channel of this.channelsOf(row)) channel.end(reason);
    this.changed.notify();
  }

  /** One row has failed, and the others go on. */
  abort(row: number, reason: Failure): void {
    for (const channel of this.channelsOf(row)) channel.abort(reason);
  }

  dispose(): void {
    for (const row of this.live.keys()) for (const channel of this.channelsOf(row)) channel.close();
    this.release();
  }

  private liveValue(read: Read, row: number): LiveValue | undefined {
    return read.live && this.live.size > 0 ? this.live.get(row)?.get(read) : undefined;
  }

  private channelsOf(row: number): Channel[] {
    return [...(this.live.get(row)?.values() ?? [])].filter((value) => value instanceof Channel);
  }

  private notify(): void {
    this.changed.notify();
    this.onChange();
  }

  private release(): void {
    if (this.held.size === 0) return;
    for (const { column } of this.held) column.release();
    this.held.clear();
    const { deliveries } = this;
    for (let row = 0; row < deliveries.length; row++) deliveries[row] &&= null;
  }
}
