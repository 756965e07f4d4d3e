import { Item, type Place, type Source } from '../stream/item.js';
import { joinLoads, type ReadonlyLoad, releaseLoad } from '../stream/load.js';
import { Pack } from '../stream/pack.js';

export const BATCH_LOAD = 1 << 18;

/** Stands where a dropped run would have given one item or, if it is wide, any number. */
export function gapAt(place: Place, isOneItem: boolean): Item {
  return new Item('', place, undefined, { dropped_run: true, wide: !isOneItem });
}

export function isWideGap(item: Item | undefined): boolean {
  return item?.meta?.dropped_run === true && item.meta.wide === true;
}

/** The items of consecutive runs of a map: a column for each node that it iterates. */
export class Rows {
  private readonly first: ReadonlyLoad;

  constructor(
    readonly columns: ReadonlyMap<string, ReadonlyLoad>,
    /** How many rows came before these. */
    readonly start: number,
    /** The rows pair unrelated sequences, so their count is their only place. */
    private readonly byCount: boolean,
  ) {
    [this.first = []] = columns.values();
  }

  /** Rows that follow one another. */
  static join(parts: readonly Rows[]): Rows {
    const first = parts[0]!;
    return first.remade(first.start, (_, node) =>
      joinLoads(parts.map(({ columns }) => columns.get(node)!)),
    );
  }

  get size(): number {
    return this.first.length;
  }

  get load(): number {
    let total = 0;
    for (const column of this.columns.values()) {
      if (column instanceof Pack) total += column.payload.length;
      else for (const item of column) total += item.load;
    }
    return total;
  }

  /** They have consecutive places and one source, as the items of a pack must. */
  get arePacked(): boolean {
    return this.first instanceof Pack;
  }

  /** The rows that a dropped run has left a gap in. */
  gaps(): Set<number> {
    const gaps = new Set<number>();
    for (const column of this.columns.values()) {
      if (column instanceof Pack) continue;
      column.forEach(({ meta }, row) => meta?.dropped_run === true && gaps.add(row));
    }
    return gaps;
  }

  hasWideGap(row: number): boolean {
    return [...this.columns.values()].some((column) => isWideGap(column.at(row)));
  }

  itemOf(row: number): Item | undefined {
    return this.first.at(row);
  }

  placeOf(row: number): Place {
    const { first } = this;
    if (this.byCount) return this.start + row;
    return first instanceof Pack ? first.firstPlace + row : (first[row]?.place ?? 0);
  }

  /** The number by which users know the row. */
  indexOf(row: number): number {
    const place = this.placeOf(row);
    return typeof place === 'number' ? place : this.start + row;
  }

  sourceOf(row: number): Source | undefined {
    for (const column of this.columns.values()) {
      const source = column instanceof Pack ? column.source : column[row]?.source;
      if (source !== undefined) return source;
    }
  }

  /** Where a batch that starts at `from` ends: after `most` rows, or once it is heavy. */
  endOfBatch(from: number, most: number): number {
    const { first } = this;
    const last = Math.min(this.size, from + most);
    if (first instanceof Pack) return Math.min(last, first.endWithin(from, BATCH_LOAD));
    let end = from;
    for (let load = 0; end < last && load < BATCH_LOAD; end++) load += first[end]?.load ?? 0;
    return end;
  }

  slice(from: number, to: number): Rows {
    return this.remade(this.start + from, (column) => column.slice(from, to));
  }

  release(): void {
    for (const column of this.columns.values()) releaseLoad(column);
  }

  private remade(
    start: number,
    columnOf: (column: ReadonlyLoad, node: string) => ReadonlyLoad,
  ): Rows {
    const columns = [...this.columns].map(([node, each]) => [node, columnOf(each, node)] as const);
    return new Rows(new Map(columns), start, this.byCount);
  }
}
