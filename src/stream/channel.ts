import type { Failure } from '../events/failure.js';
import type { Flow } from './flow.js';
import { type Item, type Meta, releaseAll, weightOf } from './item.js';
import { Spool } from './spool.js';
import type { SpoolFolder } from './spool-folder.js';
import { Wakeup } from './waiting.js';

type Ending = 'complete' | 'unwanted' | Failure;

/**
 * A bounded queue from one producer to one reader. When it is full the producer waits, unless the
 * reader has said that it waits for something else; the overflow then goes to disk, in order:
 *
 *     reader <- memory <- spool being read <- spool being written <- producer
 */
export class Channel implements Flow {
  meta: Meta | undefined;
  unbounded = false;
  private memory: Item[] = [];
  private weight = 0;
  private reading: { readonly spool: Spool; readonly batches: Iterator<Item[], void> } | undefined;
  private writing: Spool | undefined;
  private holding = false;
  private ending: Ending | undefined;
  private readonly changed = new Wakeup();

  constructor(
    readonly isSequence: boolean,
    private readonly folder: SpoolFolder,
    private readonly onUnwanted: () => void,
    private readonly capacity = folder.memoryLimit,
  ) {}

  get wanted(): boolean {
    return this.ending !== 'unwanted';
  }

  /** Whether the producer should wait for `room`. */
  get full(): boolean {
    return this.ending === undefined && this.holding && this.overflowing;
  }

  private get overflowing(): boolean {
    return this.weight >= this.capacity || this.reading !== undefined || this.writing !== undefined;
  }

  push(items: readonly Item[]): void {
    if (this.ending === 'complete') throw new Error('an item was pushed after the end');
    if (this.ending !== undefined) return releaseAll(items);
    if (this.reading || this.writing || (this.overflowing && !this.holding)) {
      (this.writing ??= new Spool(this.folder)).append(items);
    } else {
      for (const item of items) this.memory.push(item);
      this.weight += weightOf(items);
    }
    this.changed.notify();
  }

  async room(): Promise<void> {
    while (this.full) await this.changed.wait();
  }

  /** The reader still gets what was pushed, and then the end or the failure. */
  end(failure?: Failure): void {
    this.ending ??= failure ?? 'complete';
    this.changed.notify();
  }

  async read(): Promise<Item[] | undefined> {
    for (;;) {
      const items = this.take();
      if (items !== undefined) return items;
      if (typeof this.ending === 'object') throw this.ending;
      if (this.ending !== undefined) return undefined;
      await this.changed.wait();
    }
  }

  holdBack(on: boolean): void {
    this.holding = on;
    if (!on) this.changed.notify();
  }

  close(): void {
    const producing = this.ending === undefined;
    if (typeof this.ending !== 'object') this.ending = 'unwanted';
    releaseAll(this.memory);
    this.reading?.spool.release();
    this.writing?.release();
    [this.memory, this.reading, this.writing] = [[], undefined, undefined];
    this.changed.notify();
    if (producing) this.onUnwanted();
  }

  private take(): Item[] | undefined {
    if (this.memory.length > 0) {
      const items = this.memory;
      [this.memory, this.weight] = [[], 0];
      this.changed.notify();
      return items;
    }
    if (this.reading === undefined) {
      if (this.writing === undefined) return undefined;
      this.reading = { spool: this.writing, batches: this.writing.batches() };
      this.writing = undefined;
    }
    const next = this.reading.batches.next();
    if (next.done !== true) return next.value;
    this.reading.spool.release();
    this.reading = undefined;
    this.changed.notify();
    return this.take();
  }
}
