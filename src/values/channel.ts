import { Failure } from '../events/failure.js';
import type { ItemStream } from './item-stream.js';
import { ItemBatch } from './item-batch.js';
import type { Meta } from './item.js';
import { Queue } from '../async/queue.js';
import type { SpoolFolder } from './spool-folder.js';
import { Spool } from './spool.js';
import { Condition } from '../async/waiting.js';

/**
 * A bounded queue from one producer to one reader. When it is full the producer waits, unless the
 * reader has said that it waits for something else; the overflow then goes to disk, in order:
 *
 *     reader <- memory <- spool being read <- spool being written <- producer
 */
export class Channel extends Queue<ItemBatch> implements ItemStream {
  meta: Meta | undefined;
  unbounded = false;
  private reading:
    { readonly spool: Spool; readonly batches: Iterator<ItemBatch, void> } | undefined;
  private writing: Spool | undefined;
  private holding = false;
  private readonly changed = new Condition();

  constructor(
    readonly isSequence: boolean,
    private readonly folder: SpoolFolder,
    private readonly onUnwanted: () => void,
    capacity = folder.memoryLimit,
  ) {
    super(capacity);
  }

  /** Whether the producer should wait for `room`. */
  get full(): boolean {
    return this.ending === undefined && this.holding && this.overflowing;
  }

  private get overflowing(): boolean {
    return this.weight >= this.capacity || this.reading !== undefined || this.writing !== undefined;
  }

  push(items: ItemBatch): void {
    if (this.ending === 'complete') throw new Error('an item was pushed after the end');
    if (this.ending !== undefined) return items.release();
    if (this.reading || this.writing || (this.overflowing && !this.holding)) {
      (this.writing ??= new Spool(this.folder)).append(items);
    } else if (items.length > 0) {
      this.memory.push(items);
      this.weight += items.weight;
    }
    this.changed.notify();
  }

  async room(): Promise<void> {
    while (this.full) await this.changed.wait();
  }

  async read(): Promise<ItemBatch | undefined> {
    for (;;) {
      const items = this.take();
      if (items !== undefined) return items;
      if (typeof this.ending === 'object') throw this.ending;
      if (this.ending !== undefined) return undefined;
      await this.changed.wait();
    }
  }

  /** Waits for an item or the end, and takes nothing. Returns whether there is an item. */
  async hasItems(): Promise<boolean> {
    const isEmpty = (): boolean => this.memory.length === 0 && !this.overflowing;
    while (isEmpty() && this.ending === undefined) await this.changed.wait();
    return !isEmpty();
  }

  holdBack(on: boolean): void {
    this.holding = on;
    if (!on) this.changed.notify();
  }

  override close(): void {
    const producing = this.ending === undefined;
    for (const items of this.memory) items.release();
    this.reading?.spool.release();
    this.writing?.release();
    [this.reading, this.writing] = [undefined, undefined];
    super.close();
    if (producing) this.onUnwanted();
  }

  /** Fails its reader, and tells its producer that no more is wanted. */
  abort(reason: Failure): void {
    if (this.ending !== undefined) return;
    this.end(reason);
    this.onUnwanted();
  }

  protected notify(): void {
    this.changed.notify();
  }

  private take(): ItemBatch | undefined {
    if (this.memory.length > 0) {
      const items = ItemBatch.concat(this.memory.splice(0, ItemBatch.joinable(this.memory)));
      this.weight = this.memory.length > 0 ? this.weight - items.weight : 0;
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
