import { type ValueBuilder, valueBuilder } from '../values/builders.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, ITEM_OVERHEAD, type Meta } from '../values/item.js';
import { SpoolFolder } from '../values/spool-folder.js';
import { batchesIn, Sequence, type WholeValue } from '../values/value.js';
import type { DeclaredOutput } from './declare.js';
import { valueMeta } from './forms.js';
import { type OutputTarget, requireMayBeEmpty } from './output-sender.js';

/** With more than this, a call's output is better passed on as it comes. */
const MAX_BUFFERED_WEIGHT = 1 << 18;

const NO_ITEMS: Item[] = [];

/** Keeps what one call of a batch emits to one output, as a whole value. */
export class OutputBuffer implements OutputTarget {
  used = false;
  items = 0;
  bytes = 0;
  /** Most calls emit one piece or a few items, which need no builder. */
  private first = NO_ITEMS;
  private builder: ValueBuilder | undefined;
  private meta: Meta | undefined;
  private stream: OutputTarget | undefined;

  constructor(
    readonly output: DeclaredOutput,
    private readonly folder: SpoolFolder,
    private readonly onFull?: () => void,
  ) {}

  begin(): void {
    this.used = true;
    this.stream?.begin();
  }

  add(item: Item): void {
    if (!this.used && item.meta && !this.output.sequence) this.meta = valueMeta(item);
    this.used = true;
    this.items++;
    this.bytes += item.roughSize;
    if (this.stream) this.stream.add(item);
    // A first `push` would make room for 17.
    else if (this.items === 1 && item.inMemory) this.first = [item];
    else if (!this.builder && item.inMemory && this.output.sequence && !this.isFull)
      this.first.push(item);
    else this.built().add(ItemBatch.of([this.copyIfOnDisk(item)]));
  }

  addMany(items: ItemBatch): void {
    if (this.stream === undefined && !this.isFull) {
      for (const item of items) this.add(item);
      return;
    }
    this.items += items.length;
    this.bytes += items.size;
    if (this.stream) this.stream.addMany(items);
    else this.built().add(items);
  }

  room(): Promise<void> | undefined {
    if (this.onFull && !this.stream && this.isFull) this.onFull();
    return this.stream?.room();
  }

  /** Passes the buffered items, and all later ones, to `stream`. */
  divert(stream: OutputTarget): void {
    const value = this.used ? this.value() : undefined;
    [this.stream, this.first, this.builder] = [stream, [], undefined];
    if (value === undefined) return;
    for (const items of batchesIn(value)) for (const item of items) stream.add(item);
    stream.begin();
    value.release();
  }

  value(): WholeValue | undefined {
    if (!this.used && this.output.optional) return undefined;
    if (!this.used) requireMayBeEmpty(this.output);
    const only = this.first[0];
    if (this.builder) return this.builder.finish(this.meta);
    if (this.output.sequence) return new Sequence(this.first);
    return only && !only.meta ? only : new Item(only?.content ?? '', 0, undefined, this.meta);
  }

  /** Call this instead of `value` to drop the result. */
  discard(): void {
    this.builder?.discard();
  }

  private get isFull(): boolean {
    return this.bytes + this.items * ITEM_OVERHEAD > MAX_BUFFERED_WEIGHT;
  }

  /** Copies a file item, since it may be in the call's scratch space, which is removed at its end. */
  private copyIfOnDisk(item: Item): Item {
    if (item.inMemory || !this.output.sequence) return item;
    const copy = valueBuilder(false, this.folder);
    copy.add(ItemBatch.of([item]));
    return copy.finish(item.meta) as Item;
  }

  private built(): ValueBuilder {
    this.builder ??= valueBuilder(this.output.sequence, this.folder);
    if (this.first.length > 0) this.builder.add(ItemBatch.of(this.first.splice(0)));
    return this.builder;
  }
}
