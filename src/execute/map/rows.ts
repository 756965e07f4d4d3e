import { isConsecutive, joined } from '../../values/arrays.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item, type Place, type Source } from '../../values/item.js';
import type { Places } from '../../values/places.js';

/** A batch is cut once its rows come to this load. */
export const BATCH_LOAD = 3 << 17;

/**
 * A marker for the place of a dropped row, which keeps a later zip in step. A wide gap stands for
 * an unknown number of items.
 */
export function gapAt(place: Place, isOneItem: boolean): Item {
  return new Item('', place, undefined, { dropped_run: true, wide: !isOneItem });
}

export function isWideGap(item: Item | undefined): boolean {
  return item?.meta?.dropped_run === true && item.meta.wide === true;
}

/** The items of consecutive rows of a map, for each node that it iterates. */
export class Rows {
  private readonly first: ItemBatch;

  constructor(
    private readonly nodes: ReadonlyMap<string, ItemBatch>,
    /** How many rows came before these. */
    readonly start: number,
    /** The rows zip unrelated sequences, so a row's place is its count. */
    private readonly byCount: boolean,
    /** The row of the scope outside that each belongs to, or that all do. */
    private readonly outerRows: readonly number[] | number,
  ) {
    [this.first = ItemBatch.EMPTY] = nodes.values();
  }

  /** Rows that follow one another. */
  static concat(parts: readonly Rows[]): Rows {
    const { nodes, start, byCount, outerRows } = parts[0]!;
    const all = [...nodes.keys()].map(
      (node) => [node, ItemBatch.concat(parts.map((part) => part.of(node)))] as const,
    );
    const outer =
      typeof outerRows === 'number'
        ? outerRows
        : joined(parts.map((part) => part.outerRows as number[]));
    return new Rows(new Map(all), start, byCount, outer);
  }

  get size(): number {
    return this.first.length;
  }

  get load(): number {
    let total = 0;
    for (const { load } of this.nodes.values()) total += load;
    return total;
  }

  get haveOneOuterRow(): boolean {
    return typeof this.outerRows === 'number';
  }

  get haveOneSource(): boolean {
    return [...this.nodes.values()].every((items) => !items.mayHaveSeveralSources);
  }

  has(node: string): boolean {
    return this.nodes.has(node);
  }

  of(node: string): ItemBatch {
    return this.nodes.get(node)!;
  }

  outerRowOf(row: number): number {
    return typeof this.outerRows === 'number' ? this.outerRows : this.outerRows[row]!;
  }

  /** The rows that a dropped row of an earlier map has left a gap in. */
  gaps(): Set<number> {
    const marked = [...this.nodes.values()].flatMap((items) => items.withMeta());
    return new Set(marked.flatMap(([row, meta]) => (meta.dropped_run === true ? [row] : [])));
  }

  hasWideGap(row: number): boolean {
    return [...this.nodes.values()].some((items) => isWideGap(items.at(row)));
  }

  itemOf(row: number): Item {
    return this.first.at(row)!;
  }

  placeOf(row: number): Place {
    return this.byCount ? this.start + row : this.first.placeAt(row);
  }

  placesOf(rows: readonly number[]): Places {
    if (!this.byCount) return this.first.placesAt(rows);
    return isConsecutive(rows) ? this.start + rows[0]! : rows.map((row) => this.start + row);
  }

  /** The number by which users know the row. */
  indexOf(row: number): number {
    const place = this.placeOf(row);
    return typeof place === 'number' ? place : this.start + row;
  }

  sourceOf(row: number): Source | undefined {
    for (const items of this.nodes.values()) {
      const source = items.sourceAt(row);
      if (source !== undefined) return source;
    }
  }

  /** Where a batch that starts at `from` ends: after `size` rows, or once it is heavy. */
  endOfBatch(from: number, size: number): number {
    const last = Math.min(this.size, from + size);
    const ends = [...this.nodes.values()].map((items) =>
      items.slice(from, last).endWithin(0, BATCH_LOAD),
    );
    return from + Math.min(...ends);
  }

  slice(from: number, to: number): Rows {
    const { nodes, outerRows } = this;
    const parts = [...nodes].map(([node, items]) => [node, items.slice(from, to)] as const);
    const outer = typeof outerRows === 'number' ? outerRows : outerRows.slice(from, to);
    return new Rows(new Map(parts), this.start + from, this.byCount, outer);
  }

  release(): void {
    for (const items of this.nodes.values()) items.release();
  }
}
