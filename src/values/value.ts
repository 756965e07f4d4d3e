import { type ItemStream, streamOver } from './item-stream.js';
import { ItemBatch } from './item-batch.js';
import { Item, releaseAll, weightOf } from './item.js';

const BATCH_ITEMS = 1024;

/** Where a sequence's items are kept. */
interface SequenceStore {
  readonly length: number;
  /** What it costs in memory. */
  readonly weight: number;
  /** Given if they are listed in memory. */
  readonly items?: readonly Item[];
  /** The caller releases what it is given. */
  batches(): Generator<ItemBatch, void>;
  release(): void;
}

/** A complete sequence: in memory or in a spool, never both. */
export class Sequence {
  readonly store: SequenceStore;
  private holders = 1;

  /** It takes over the items. */
  constructor(items: readonly Item[] | SequenceStore) {
    this.store = 'batches' in items ? items : new MemoryStore(items);
  }

  get length(): number {
    return this.store.length;
  }

  get weight(): number {
    return this.store.weight;
  }

  batches(): Generator<ItemBatch, void> {
    return this.store.batches();
  }

  retain(): this {
    this.holders++;
    return this;
  }

  release(): void {
    if (--this.holders === 0) this.store.release();
  }
}

/** A class, because a generator made anew for each sequence keeps it alive until a full collection. */
class MemoryStore implements SequenceStore {
  readonly length: number;
  readonly weight: number;

  constructor(readonly items: readonly Item[]) {
    this.length = items.length;
    this.weight = weightOf(items);
  }

  *batches(): Generator<ItemBatch, void> {
    for (let at = 0; at < this.length; at += BATCH_ITEMS) {
      yield ItemBatch.of(this.items.slice(at, at + BATCH_ITEMS)).retain();
    }
  }

  release(): void {
    releaseAll(this.items);
  }
}

/** A complete value, which can be read any number of times. */
export type WholeValue = Item | Sequence;

export type Value = WholeValue | ItemStream;

export function isWhole(value: Value): value is WholeValue {
  return value instanceof Item || value instanceof Sequence;
}

export function streamOf(value: Value): ItemStream {
  if (value instanceof Sequence) return streamOver(value.batches(), true);
  return value instanceof Item ? streamOver(once(value), false, value.meta) : value;
}

/** A sequence's items, or the one value. The caller releases what it is given. */
export function batchesIn(value: WholeValue): Iterable<ItemBatch> {
  return value instanceof Item ? once(value) : value.batches();
}

function* once(item: Item): Generator<ItemBatch> {
  yield ItemBatch.of([item.retain()]);
}

/** The same sequence, or stream of one, with each batch changed as it is read. `newChange` is called for each reading. */
export function changed<T extends Sequence | ItemStream>(
  value: T,
  newChange: () => (items: ItemBatch) => ItemBatch,
): T;
export function changed(
  value: Sequence | ItemStream,
  newChange: () => (items: ItemBatch) => ItemBatch,
): Value {
  if (value instanceof Sequence) {
    return new Sequence({
      length: value.length,
      weight: value.weight,
      *batches() {
        const change = newChange();
        for (const items of value.batches()) yield change(items);
      },
      release: () => value.release(),
    });
  }
  const change = newChange();
  return {
    get isSequence() {
      return value.isSequence;
    },
    get unbounded() {
      return value.unbounded;
    },
    get meta() {
      return value.meta;
    },
    read: () => value.read().then((items) => items && change(items)),
    holdBack: (on) => value.holdBack?.(on),
    close: () => value.close(),
  };
}
