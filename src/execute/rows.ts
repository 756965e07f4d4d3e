import { Item, type Place, releaseAll, type Source } from '../stream/item.js';

const BATCH_LOAD = 1 << 18;

/** Stands where a dropped run would have given one item or, if it is wide, any number. */
export function gapAt(place: Place, isOneItem: boolean): Item {
  return new Item('', place, undefined, { dropped_run: true, wide: !isOneItem });
}

export function isWideGap(item: Item | undefined): boolean {
  return item?.meta?.dropped_run === true && item.meta.wide === true;
}

/** The items of consecutive runs of a map: a column for each node that it iterates. */
export class Rows {
  private readonly first: readonly Item[];

  constructor(
    readonly columns: ReadonlyMap<string, readonly Item[]>,
    /** How many rows came before these. */
    readonly start: number,
    /** The rows pair unrelated sequences, so their count is their only place. */
    private readonly byCount: boolean,
  ) {
    [this.first = []] = columns.values();
  }

  get size(): number {
    return this.first.length;
  }

  get load(): number {
    let total = 0;
    for (const column of this.columns.values()) for (const item of column) total += item.load;
    return total;
  }

  /** The rows that a dropped run has left a gap in. */
  gaps(): Set<number> {
    const gaps = new Set<number>();
    for (const column of this.columns.values()) {
      column.forEach(({ meta }, row) => meta?.dropped_run === true && gaps.add(row));
    }
    return gaps;
  }

  hasWideGap(row: number): boolean {
    return [...this.columns.values()].some((column) => isWideGap(column[row]));
  }

  itemOf(row: number): Item | undefined {
    return this.first[row];
  }

  placeOf(row: number): Place {
    return this.byCount ? this.start + row : (this.first[row]?.place ?? 0);
  }

  /** The number by which users know the row. */
  indexOf(row: number): number {
    const place = this.placeOf(row);
    return typeof place === 'number' ? place : this.start + row;
  }

  sourceOf(row: number): Source | undefined {
    if (this.columns.size === 1) return this.first[row]?.source;
    for (const column of this.columns.values()) {
      const source = column[row]?.source;
      if (source !== undefined) return source;
    }
  }

  /** Where a batch that starts at `from` ends: after `most` rows, or once it is heavy. */
  endOfBatch(from: number, most: number): number {
    const last = Math.min(this.size, from + most);
    let end = from;
    for (let load = 0; end < last && load < BATCH_LOAD; end++) load += this.first[end]?.load ?? 0;
    return end;
  }

  slice(from: number, to: number): Rows {
    const columns = [...this.columns].map(
      ([node, items]) => [node, items.slice(from, to)] as const,
    );
    return new Rows(new Map(columns), this.start + from, this.byCount);
  }

  release(): void {
    for (const column of this.columns.values()) releaseAll(column);
  }
}
