import { type ValueBuilder, valueBuilder } from '../values/builders.js';
import { Channel } from '../values/channel.js';
import { Column } from '../values/column.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import type { Meta } from '../values/item.js';
import { UNWANTED } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import type { Batch } from './batch.js';
import type { Cell } from './cell.js';

interface PumpHooks {
  readonly onItems?: ((items: ItemBatch) => void) | undefined;
  readonly onUnwanted?: (() => void) | undefined;
}

/** Writes a node as it comes: to a channel for each live reader, and once for all the others. */
export class NodeWriter {
  /** Called when the last reader has lost interest. */
  onUnwanted = ignore;
  private readonly cell: Cell;
  private readonly channels: Channel[] = [];
  private readonly isWantedWhole: boolean;
  private builder: ValueBuilder | undefined;
  private meta: Meta | undefined;

  constructor(
    private readonly batch: Batch,
    private readonly slot: string,
    private readonly row: number,
    isSequence: boolean,
  ) {
    const { folder } = batch.context.runtime;
    this.cell = batch.cell(slot);
    const { readers } = this.cell;
    // A `collect` has no reader if a map takes its input directly, and an observer must still see it.
    const isOnlyObserved = readers.length === 0 && batch.context.options.observer !== undefined;
    this.isWantedWhole = isOnlyObserved || readers.some(({ live, passive }) => !live && !passive);
    const unwanted = (): void => {
      if (!this.wanted) this.onUnwanted();
    };
    for (const read of readers) {
      if (read.live) {
        const channel = new Channel(isSequence, folder, unwanted);
        this.channels.push(channel);
        this.cell.offer(read, row, channel);
        if (!batch.isAlive(row)) channel.end(UNWANTED);
      } else this.builder ??= valueBuilder(isSequence, folder);
    }
  }

  get wanted(): boolean {
    if (!this.batch.isAlive(this.row) && !this.batch.scope.reason) return false;
    return this.isWantedWhole || this.channels.some((channel) => channel.wanted);
  }

  describe({ meta, unbounded }: Pick<ItemStream, 'meta' | 'unbounded'>): void {
    this.meta = meta;
    for (const channel of this.channels) [channel.meta, channel.unbounded] = [meta, unbounded];
  }

  /** Takes over the items, and answers once every reader that holds its producer back has room. */
  async write(items: ItemBatch): Promise<void> {
    if (items.length === 0) return;
    try {
      const { batch, slot, row } = this;
      batch.context.options.observer?.streamed(slot, batch.idOf(row), items.items);
      for (const channel of this.channels) channel.push(items.retain());
      this.builder?.add(items.retain());
    } finally {
      items.release();
    }
    for (const channel of this.channels) if (channel.full) await channel.room();
  }

  end(): void {
    const whole = this.builder?.finish(this.meta);
    this.builder = undefined;
    for (const channel of this.channels) channel.end();
    this.cell.set([this.row], whole && Column.of([whole]));
  }

  /** After a failure. The channels are ended by the scope, once it knows whom to blame. */
  discard(): void {
    this.builder?.discard();
    this.builder = undefined;
  }

  /**
   * Copies a stream to its end, or until nobody wants it. With `onUnwanted`, the producer is only told
   * of that, and a capture of the node still gets all that it goes on to give.
   */
  async pump(stream: ItemStream, { onItems, onUnwanted }: PumpHooks = {}): Promise<void> {
    const { scope, context } = this.batch;
    const isCaptured = this.cell.readers.some(({ passive }) => passive);
    this.onUnwanted = (isCaptured && onUnwanted) || (() => stream.close());
    if (!this.wanted) this.onUnwanted();
    stream.holdBack?.(true);
    try {
      for (let items; (items = await this.next(stream));) {
        this.describe(stream);
        onItems?.(items);
        await this.write(items);
      }
      this.describe(stream);
      scope.throwIfCancelled();
      if (!this.wanted) context.options.observer?.unwanted(this.slot, this.batch.idOf(this.row));
      this.end();
    } finally {
      this.discard();
    }
  }

  private async next(stream: ItemStream): Promise<ItemBatch | undefined> {
    try {
      return await this.batch.scope.race(stream.read(), (late) => late.release());
    } catch (thrown) {
      // Closing a stream may cancel its producer. A passive reader must still get the items that
      // had arrived.
      if (this.wanted) throw thrown;
      return undefined;
    }
  }
}
