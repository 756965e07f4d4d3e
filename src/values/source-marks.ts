import { ItemBatch } from './item-batch.js';
import { Item, type Source } from './item.js';

/*
 * A frame has no place for an item's source. So where a sequence with several sources goes through a
 * cartridge, the first item of each source has a mark in its meta, which holds until the next one.
 */

type Mark = Source | null;

/** Marks the items of one sequence, which it must be shown in order. */
export class SourceMarker {
  last: Source | undefined;

  mark(item: Item, source = item.source): Item {
    if (source === this.last) return item;
    this.last = source;
    return new Item(item.content, item.place, source, {
      ...item.meta,
      capdag_source: source ?? null,
    });
  }

  readonly markAll = (items: ItemBatch): ItemBatch => {
    const isUnchanged = !items.mayHaveSeveralSources && items.sourceAt(0) === this.last;
    return isUnchanged ? items : ItemBatch.of(items.items.map((item) => this.mark(item)));
  };
}

/** Returns a function that takes the marks off one sequence, and gives its items their sources. */
export function sourceRestorer(): (items: ItemBatch) => ItemBatch {
  let source: Source | undefined;
  function restore(item: Item): Item {
    if (item.meta?.capdag_source === undefined)
      return new Item(item.content, item.place, source, item.meta);
    const { capdag_source: mark, ...meta } = item.meta;
    source = (mark as Mark) ?? undefined;
    return new Item(
      item.content,
      item.place,
      source,
      Object.keys(meta).length > 0 ? meta : undefined,
    );
  }
  return (items) => {
    if (items.withMeta().some(([, meta]) => meta.capdag_source !== undefined))
      return ItemBatch.of(items.items.map(restore));
    return source ? items.withSource(source) : items;
  };
}
