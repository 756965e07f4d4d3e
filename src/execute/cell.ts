import type { Failure } from '../events/failure.js';
import type { Read } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { Channel } from '../stream/channel.js';
import type { Flow } from '../stream/flow.js';
import type { LiveReference } from '../stream/live-selector.js';
import type { Whole } from '../stream/value.js';
import { Wakeup } from '../stream/waiting.js';

/** One node in a batch of runs: a value for each run, `undefined` where it is absent. */
export class Cell {
  readonly changed = new Wakeup();
  private column: (Whole | undefined)[];
  private missing: number;
  private unread: number;
  /** What each live reader is given instead. A scope with live readers has batches of one. */
  private readonly live = new Map<Read, Channel | LiveReference>();

  constructor(
    readonly readers: readonly Read[],
    runs: number,
  ) {
    this.column = new Array<Whole | undefined>(runs);
    this.missing = runs;
    this.unread = readers.length;
  }

  /** Whether the read can start for every run. */
  has(read: Read): boolean {
    return this.missing === 0 || this.live.has(read);
  }

  isSet(run: number): boolean {
    return this.missing === 0 || run in this.column;
  }

  get(read: Read, run: number): Argument | undefined {
    return read.live ? (this.live.get(read) ?? this.column[run]) : this.column[run];
  }

  /** Takes over the value. */
  set(run: number, value: Whole | undefined): void {
    this.column[run] = value;
    if (--this.missing === 0 && this.unread === 0) this.release();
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

  /** Nothing will read this run's value again. */
  forget(run: number): void {
    if (this.column[run] === undefined) return;
    this.column[run].release();
    this.column[run] = undefined;
  }

  get weight(): number {
    let total = 0;
    for (const value of this.column) total += value?.weight ?? 0;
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

  private release(): void {
    for (const value of this.column) value?.release();
    this.column = [];
  }
}
