import type { Failure } from '../events/failure.js';
import type { Read } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { Channel } from '../stream/channel.js';
import type { Flow } from '../stream/flow.js';
import type { LiveReference } from '../stream/live-selector.js';
import { lengthOf, Pack } from '../stream/pack.js';
import type { Whole } from '../stream/value.js';
import { Wakeup } from '../stream/waiting.js';
import { areConsecutive, type Column, valuesIn } from './column.js';

/** One node in a batch of runs: a value for each run, `undefined` where it is absent. */
export class Cell {
  readonly changed = new Wakeup();
  private column: (Whole | undefined)[] = [];
  /** Values that are not in `column` yet. Each has its first run for a place. */
  private packs: Pack[] = [];
  private missing: number;
  private unread: number;
  /** What each live reader is given instead. A scope with live readers has batches of one. */
  private readonly live = new Map<Read, Channel | LiveReference>();

  constructor(
    readonly readers: readonly Read[],
    private readonly size: number,
  ) {
    this.missing = size;
    this.unread = readers.length;
  }

  /** Whether the read can start for every run. */
  has(read: Read): boolean {
    return this.missing === 0 || this.live.has(read);
  }

  isSet(run: number): boolean {
    if (this.missing === 0 || run in this.column) return true;
    return this.packs.some(
      ({ firstPlace, length }) => run >= firstPlace && run < firstPlace + length,
    );
  }

  get(read: Read, run: number): Argument | undefined {
    if (this.packs.length > 0) this.unpack();
    return read.live ? (this.live.get(read) ?? this.column[run]) : this.column[run];
  }

  /** The values of these runs, if they are all still packed. */
  packOf(runs: readonly number[]): Pack | undefined {
    const packs = this.packsWithin(runs).sort((a, b) => a.firstPlace - b.firstPlace);
    if (packs.length === 0 || lengthOf(packs) < runs.length) return undefined;
    return packs.length === 1 ? packs[0] : Pack.concat(packs);
  }

  /** Takes over the values. With none, they are all absent. */
  set(runs: readonly number[], values: Column = []): void {
    if (values instanceof Pack && areConsecutive(runs)) {
      this.packs.push(values.placed(runs[0]!, undefined));
    } else {
      const [column, each] = [this.fullColumn(), valuesIn(values)];
      for (let at = 0; at < runs.length; at++) column[runs[at]!] = each[at];
    }
    this.missing -= runs.length;
    if (this.missing === 0 && this.unread === 0) this.release();
    this.changed.notify();
  }

  offer(read: Read, value: Channel | LiveReference): void {
    this.live.set(read, value);
    this.changed.notify();
  }

  /** The read is over. After the last one the values go, so a long run keeps no dead spools. */
  done(read: Read): void {
    this.flowOf(read)?.close();
    if (--this.unread === 0) this.release();
  }

  /** Nothing will read the values of these runs again. */
  forget(runs: readonly number[]): void {
    const forgotten = this.packsWithin(runs);
    this.packs = this.packs.filter((pack) => !forgotten.includes(pack));
    if (this.column.length === 0) return;
    for (const run of runs) {
      this.column[run]?.release();
      this.column[run] = undefined;
    }
  }

  get weight(): number {
    let total = 0;
    for (const value of this.column) total += value?.weight ?? 0;
    for (const { weight } of this.packs) total += weight;
    return total;
  }

  interrupt(reason: Failure): void {
    for (const value of this.live.values()) if (value instanceof Channel) value.end(reason);
    this.changed.notify();
  }

  dispose(): void {
    for (const read of this.live.keys()) this.flowOf(read)?.close();
    this.release();
  }

  private flowOf(read: Read): Flow | undefined {
    const value = this.live.get(read);
    return value instanceof Channel ? value : undefined;
  }

  private packsWithin(runs: readonly number[]): Pack[] {
    if (this.packs.length === 0 || !areConsecutive(runs)) return [];
    const [from, to] = [runs[0]!, runs[0]! + runs.length];
    return this.packs.filter(
      ({ firstPlace, length }) => firstPlace >= from && firstPlace + length <= to,
    );
  }

  private unpack(): void {
    const column = this.fullColumn();
    for (const pack of this.packs.splice(0)) {
      pack.open().forEach((item, at) => (column[pack.firstPlace + at] = item));
    }
  }

  private fullColumn(): (Whole | undefined)[] {
    if (this.column.length === 0) this.column = new Array<Whole | undefined>(this.size);
    return this.column;
  }

  private release(): void {
    for (const value of this.column) value?.release();
    [this.column, this.packs] = [[], []];
  }
}
