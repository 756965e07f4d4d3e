import { isConsecutive, joined, times } from './arrays.js';
import { type ItemBlock, TextBlock } from './item-block.js';
import {
  Item,
  ITEM_OVERHEAD,
  itemOf,
  type Meta,
  type Place,
  releaseAll,
  type Source,
  type TextOrItem,
  weightOf,
} from './item.js';
import { PackedItems, Packer, PACKING_BYTES } from './packed-items.js';
import { joinedPlaces, placeIn, type Places, placesFrom } from './places.js';

/** A source for each item, or the one that they all have. */
export type ItemSources = readonly (Source | undefined)[] | Source | undefined;

/** Several short items as they are sent or stored: their bytes, each followed by LF, and then their sizes. */
export interface Payload {
  readonly payload: Buffer;
  readonly count: number;
}

/** Items in one buffer, each followed by LF. `body` begins at the first of `starts`, and ends at the last. */
export interface ItemBytes {
  readonly body: Buffer;
  readonly starts: Uint32Array;
}

/** Up to this many items cost less to unpack, or to copy, than to handle apart. */
const FEW = 64;
/** A block is packed in one piece, which a string or a buffer must be able to hold. */
const MAX_BLOCK_SIZE = 1 << 24;

/**
 * Items that move together, since a promise or a write for each would cost more than most steps do.
 * Short ones may be packed in one buffer or held by an `ItemBlock`, and become `Item`s only on
 * demand. A batch never changes. Like an item, it is released or handed on by whoever is given it.
 */
export class ItemBatch implements Iterable<Item> {
  static readonly EMPTY = ItemBatch.of([]);
  readonly length: number;
  private packedBlock: PackedItems | undefined;

  private constructor(
    private unpacked: readonly Item[] | undefined,
    private readonly compact?: PackedItems | ItemBlock,
    private readonly places: Places = 0,
    private readonly sources?: ItemSources,
  ) {
    this.length = (compact ?? unpacked)!.length;
  }

  static of(items: readonly Item[]): ItemBatch {
    return new ItemBatch(items);
  }

  static ofBlock(block: ItemBlock, firstPlace = 0): ItemBatch {
    if (block.length === 0) return ItemBatch.EMPTY;
    if (block.size <= MAX_BLOCK_SIZE) return new ItemBatch(undefined, block, firstPlace);
    return ItemBatch.of(block.texts().map((text, at) => new Item(text, firstPlace + at)));
  }

  /** The texts must be well formed. */
  static ofTexts(texts: readonly string[], firstPlace = 0): ItemBatch {
    return ItemBatch.ofBlock(new TextBlock(texts), firstPlace);
  }

  static ofPacked(packed: PackedItems, firstPlace = 0): ItemBatch {
    return new ItemBatch(undefined, packed, firstPlace);
  }

  /** `lines` ends with LF. */
  static ofLines(lines: Buffer, firstPlace: number): ItemBatch {
    return ItemBatch.ofPacked(PackedItems.ofLines(lines), firstPlace);
  }

  static ofBytes({ body, starts }: ItemBytes): ItemBatch {
    return new ItemBatch(undefined, new PackedItems(body, starts));
  }

  /** Nothing if the payload is damaged. */
  static fromPayload({ payload, count }: Payload, firstPlace = 0): ItemBatch | undefined {
    const packed = PackedItems.fromPayload(payload, count);
    return packed && ItemBatch.ofPacked(packed, firstPlace);
  }

  static concat(all: readonly ItemBatch[]): ItemBatch {
    const batches = all.length > 1 ? all.filter(({ length }) => length > 0) : all;
    if (batches.length <= 1) return batches[0] ?? ItemBatch.EMPTY;
    const staysPacked =
      batches.every(({ compact }) => compact instanceof PackedItems) ||
      batches.some(({ compact, length }) => compact && length > FEW);
    const parts = staysPacked ? batches.map((batch) => batch.asPacked()) : [undefined];
    if (!parts.every((part) => part !== undefined))
      return ItemBatch.of(joined(batches.map(({ items }) => items)));
    const source = batches[0]!.sourceAt(0);
    const hasThatSource = (batch: ItemBatch): boolean =>
      batch.compact
        ? batch.sources === source
        : batch.items.every((item) => item.source === source);
    return new ItemBatch(
      undefined,
      PackedItems.concat(parts),
      joinedPlaces(
        batches.map((each) => (each.compact ? each.places : each.items.map(({ place }) => place))),
        batches.map(({ length }) => length),
      ),
      batches.every(hasThatSource)
        ? source
        : joined(batches.map((each) => times(each.length, (at) => each.sourceAt(at)))),
    );
  }

  /**
   * How many batches at the front of a queue are best read as one. What is on disk may be large,
   * and goes alone.
   */
  static joinable(queue: readonly ItemBatch[]): number {
    const end = queue.findIndex((batch) => (batch.compact ? batch.length > FEW : !batch.inMemory));
    return end < 0 ? queue.length : Math.max(1, end);
  }

  get items(): readonly Item[] {
    return (this.unpacked ??= this.unpack());
  }

  /** The form in which a cap of this process has made the items, if they still have it. */
  get block(): ItemBlock | undefined {
    return this.compact instanceof PackedItems ? undefined : this.compact;
  }

  private get packed(): PackedItems | undefined {
    const { compact } = this;
    if (compact === undefined || compact instanceof PackedItems) return compact;
    return (this.packedBlock ??= PackedItems.of(compact.texts()));
  }

  get inMemory(): boolean {
    return this.compact !== undefined || this.items.every(({ inMemory }) => inMemory);
  }

  /** The length of its items, as `Item.roughSize` counts it. */
  get size(): number {
    return this.compact?.size ?? this.items.reduce((sum, { roughSize }) => sum + roughSize, 0);
  }

  /** What its items cost to keep in memory, roughly. */
  get weight(): number {
    return this.compact ? this.size + this.length * ITEM_OVERHEAD : weightOf(this.items);
  }

  /** The bytes that sending it takes, roughly, wherever they lie now. */
  get load(): number {
    return this.compact
      ? this.size + this.length * (1 + PACKING_BYTES)
      : this.items.reduce((sum, { load }) => sum + load, 0);
  }

  /** Those of its items that have meta, with their positions. */
  withMeta(): [position: number, meta: Meta][] {
    const found: [number, Meta][] = [];
    if (this.compact === undefined)
      this.items.forEach(({ meta }, at) => meta && found.push([at, meta]));
    return found;
  }

  [Symbol.iterator](): Iterator<Item> {
    return this.items.values();
  }

  /** Each item as a string if that is cheap to get, and otherwise as an `Item`. */
  contents(): readonly TextOrItem[] {
    if (this.compact === undefined)
      return this.items.map((item) => (typeof item.content === 'string' ? item.content : item));
    return this.compact.texts() ?? this.items;
  }

  /** The positions of the items that hold this text. */
  positionsWith(text: string): number[] {
    if (this.compact instanceof PackedItems) return this.compact.positionsWith(text);
    return this.contents().flatMap((each, at) =>
      (typeof each === 'string' ? each : each.bytes()).includes(text) ? [at] : [],
    );
  }

  /** One item, without unpacking the others. */
  at(position: number): Item | undefined {
    if (this.unpacked !== undefined || position >= this.length) return this.unpacked?.[position];
    return new Item(this.packed!.at(position), this.placeAt(position), this.sourceAt(position));
  }

  placeAt(position: number): Place {
    if (this.compact === undefined) return this.items[position]!.place;
    return placeIn(this.places, position);
  }

  sourceAt(position: number): Source | undefined {
    return this.compact ? sourceIn(this.sources, position) : this.items[position]!.source;
  }

  placesAt(positions: readonly number[]): Places {
    const isRange = this.compact && typeof this.places === 'number' && isConsecutive(positions);
    return isRange ? this.places + positions[0]! : positions.map((at) => this.placeAt(at));
  }

  /**
   * False if it is known, without looking at each item, that they all have the same source or none.
   */
  get mayHaveSeveralSources(): boolean {
    return !this.compact || Array.isArray(this.sources);
  }

  sourcesAt(positions: readonly number[]): ItemSources {
    return this.mayHaveSeveralSources ? positions.map((at) => this.sourceAt(at)) : this.sources;
  }

  slice(from: number, end = this.length): ItemBatch {
    const to = Math.min(end, this.length);
    if (from === 0 && to === this.length) return this;
    const { compact, places, sources } = this;
    if (compact === undefined || from >= to)
      return from < to ? ItemBatch.of(this.items.slice(from, to)) : ItemBatch.EMPTY;
    return new ItemBatch(
      undefined,
      compact instanceof PackedItems
        ? compact.slice(from, to)
        : compact.pick(times(to - from, (at) => from + at)),
      placesFrom(places, from, to),
      Array.isArray(sources) ? sources.slice(from, to) : sources,
    );
  }

  /** Its stretches of items that have the same source. */
  bySource(): ItemBatch[] {
    if (!this.mayHaveSeveralSources) return [this];
    const parts: ItemBatch[] = [];
    for (let from = 0, to = 1; from < this.length; to++) {
      if (to < this.length && this.sourceAt(to) === this.sourceAt(from)) continue;
      parts.push(this.slice(from, to));
      from = to;
    }
    return parts;
  }

  /** Unlike a slice, a part that is picked does not keep the rest in memory. */
  pick(positions: readonly number[]): ItemBatch {
    if (positions.length === this.length && isConsecutive(positions)) return this;
    if (this.compact === undefined || positions.length === 0)
      return ItemBatch.of(positions.map((at) => this.items[at]!));
    return new ItemBatch(
      undefined,
      this.compact.pick(positions),
      this.placesAt(positions),
      this.sourcesAt(positions),
    );
  }

  /** The same contents, as items of another sequence. */
  placed(places: Places, sources: ItemSources): ItemBatch {
    if (this.compact) return new ItemBatch(undefined, this.compact, places, sources);
    const placed = ({ content, meta }: Item, at: number): Item =>
      new Item(content, placeIn(places, at), sourceIn(sources, at), meta);
    return ItemBatch.of(this.items.map(placed));
  }

  /** The same items, in other places. */
  withPlaces(places: Places): ItemBatch {
    return this.placed(
      places,
      this.compact ? this.sources : this.items.map(({ source }) => source),
    );
  }

  /** The same items, with this source for those that have none. */
  withSource(source: Source): ItemBatch {
    const all = times(
      this.mayHaveSeveralSources ? this.length : 0,
      (at) => this.sourceAt(at) ?? source,
    );
    const places = this.compact ? this.places : this.items.map(({ place }) => place);
    return this.placed(places, this.mayHaveSeveralSources ? all : (this.sourceAt(0) ?? source));
  }

  /**
   * The end of the range that starts at `from` and has about this `load`. The range has at least
   * one item.
   */
  endWithin(from: number, load: number): number {
    if (this.packed) return Math.max(from + 1, this.packed.endWithin(from, load));
    let end = from;
    for (let left = load; end < this.length && left > 0; end++) left -= this.items[end]!.load;
    return end;
  }

  /** The items as one line each, if they are already stored in that form. */
  asLines(): Buffer | undefined {
    return this.packed?.areLines ? this.packed.body : undefined;
  }

  /** All of its items in one payload, however large. */
  asPayload(): Payload {
    if (this.length === 0) return { payload: Buffer.alloc(0), count: 0 };
    return { payload: this.allPacked().payload, count: this.length };
  }

  /** The bytes of all its items, however large. It must have some. */
  asBytes(): ItemBytes {
    return this.allPacked();
  }

  /** Its items in order: the short ones in payloads of at most this size, and the others as they are. */
  *payloads(maxBytes: number): Generator<Payload | Item, undefined> {
    const { packed } = this;
    const packer = new Packer(maxBytes);
    for (let from = 0; from < this.length;) {
      let part: PackedItems | undefined;
      if (packed === undefined) {
        for (let at = from; at < this.length && packer.add(this.items[at]!);) at++;
        part = packer.take();
      } else {
        const to = packed.endWithin(from, maxBytes);
        if (to > from) part = to - from === this.length ? packed : packed.slice(from, to);
      }
      yield part ? { payload: part.payload, count: part.length } : this.at(from)!;
      from += part?.length ?? 1;
    }
  }

  retain(): this {
    if (this.compact === undefined) for (const item of this.items) item.retain();
    return this;
  }

  release(): void {
    if (this.compact === undefined) releaseAll(this.items);
  }

  private allPacked(): PackedItems {
    const contentOf = (item: Item): string | Buffer =>
      typeof item.content === 'string' ? item.content : item.bytes();
    return this.packed ?? PackedItems.of(this.items.map(contentOf));
  }

  private asPacked(): PackedItems | undefined {
    if (this.packed) return this.packed;
    const packer = new Packer();
    return this.items.every((item) => packer.add(item)) ? packer.take() : undefined;
  }

  private unpack(): Item[] {
    const contents = this.compact!.texts() ?? times(this.length, (at) => this.packed!.at(at));
    const items = new Array<Item>(contents.length);
    for (let at = 0; at < items.length; at++)
      items[at] = new Item(contents[at]!, this.placeAt(at), this.sourceAt(at));
    return items;
  }
}

/**
 * Makes batches of items that come one by one. It packs them as it goes, so that the objects are
 * collected early.
 */
export class ItemBatchBuilder {
  private readonly packer = new Packer();
  private readonly batches: ItemBatch[] = [];

  /** It takes the item over. */
  add(item: TextOrItem): void {
    if (this.packer.add(item)) return;
    this.closePack();
    if (!this.packer.add(item)) this.batches.push(ItemBatch.of([itemOf(item)]));
  }

  take(): ItemBatch[] {
    this.closePack();
    return this.batches.splice(0);
  }

  private closePack(): void {
    const packed = this.packer.take();
    if (packed) this.batches.push(ItemBatch.ofPacked(packed));
  }
}

export function sourceIn(sources: ItemSources, position: number): Source | undefined {
  return Array.isArray(sources)
    ? (sources[position] as Source | undefined)
    : (sources as Source | undefined);
}
