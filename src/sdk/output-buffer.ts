import { type ValueBuilder, valueBuilder } from '../values/builders.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item, ITEM_OVERHEAD, itemOf, type Meta, type TextOrItem } from '../values/item.js';
import { SpoolFolder } from '../values/spool-folder.js';
import { batchesIn, Sequence, type WholeValue } from '../values/value.js';
import type { DeclaredOutput } from './declare.js';
import { valueMeta } from './forms.js';
import { type OutputTarget, requireMayBeEmpty } from './output-sender.js';

/** With more than this, a call's output is better passed on as it comes. */
const MAX_BUFFERED_WEIGHT = 1 << 18;

/** What one call of a batch takes or gives. A text, and each in a list, is an item with no meta. */
export type CallValue = string | string[] | WholeValue;

export function wholeOf(value: CallValue): WholeValue {
  return Array.isArray(value)
    ? new Sequence(value.map((text) => new Item(text)))
    : typeof value === 'string'
      ? new Item(value)
      : value;
}

/** Keeps what one call of a batch emits to one output, as a whole value. */
export class OutputBuffer implements OutputTarget {
  used = false;
  items = 0;
  bytes = 0;
  /** Most calls emit one piece or a few texts, which need no builder. */
  private first: TextOrItem | string[] | undefined;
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

  add(item: TextOrItem): void {
    const { sequence } = this.output;
    const isText = typeof item === 'string';
    if (!isText && !this.used && item.meta && !sequence) this.meta = valueMeta(item);
    this.used = true;
    this.items++;
    this.bytes += isText ? item.length : item.roughSize;
    if (this.stream) this.stream.add(item);
    else if (!sequence && this.items === 1 && (isText || item.inMemory)) this.first = item;
    else if (sequence && isText && !this.builder && !this.isFull) {
      // A literal, since V8 allocates 17 slots at the first `push` to an empty array.
      if (this.first) (this.first as string[]).push(item);
      else this.first = [item];
    } else this.built().add(ItemBatch.of([this.copyIfOnDisk(itemOf(item))]));
  }

  addMany(items: ItemBatch): void {
    this.used = true;
    this.items += items.length;
    this.bytes += items.size;
    const isFirst = !this.first && !this.builder && !this.isFull;
    if (this.stream) this.stream.addMany(items);
    else if (isFirst && items.block) this.first = items.block.texts().slice();
    else this.built().add(items);
  }

  room(): Promise<void> | undefined {
    if (this.onFull && !this.stream && this.isFull) this.onFull();
    return this.stream?.room();
  }

  /** Passes the buffered items, and all later ones, to `stream`. */
  divert(stream: OutputTarget): void {
    const value = this.used ? wholeOf(this.value()!) : undefined;
    [this.stream, this.first, this.builder] = [stream, undefined, undefined];
    if (value === undefined) return;
    for (const items of batchesIn(value)) for (const item of items) stream.add(item);
    stream.begin();
    value.release();
  }

  value(): CallValue | undefined {
    if (!this.used && this.output.optional) return undefined;
    if (!this.used) requireMayBeEmpty(this.output);
    if (this.builder) return this.builder.finish(this.meta);
    const { first = this.output.sequence ? [] : '' } = this;
    if (!(first instanceof Item && first.meta)) return first;
    return new Item(first.content, 0, undefined, this.meta);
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
    const { first } = this;
    this.builder ??= valueBuilder(this.output.sequence, this.folder);
    if (first !== undefined) this.builder.add(ItemBatch.of([first].flat().map(itemOf)));
    this.first = undefined;
    return this.builder;
  }
}
