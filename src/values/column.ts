import { isConsecutive, joined, startsOf, stretchAt, times } from './arrays.js';
import { ItemBatch } from './item-batch.js';
import { Item } from './item.js';
import { batchesIn, Sequence, type WholeValue } from './value.js';

/** In `counts`, for a value that is absent. */
export const NO_VALUE = -1;

/** Values laid end to end. */
export interface FlatValues {
  readonly items: ItemBatch;
  /** How many items each value has, or `NO_VALUE`. It is left out if each is one item. */
  readonly counts?: readonly number[] | undefined;
  readonly areSequences?: boolean;
}

/**
 * A whole value, or none, for each of some rows of a map. Values in memory can stay in one
 * `ItemBatch`, so that most rows never need an object of their own in the host.
 */
export class Column {
  readonly length: number;
  /** Where each value starts among the flat items, and where the last one ends. */
  private knownStarts: number[] | undefined;

  private constructor(
    private separate: readonly (WholeValue | undefined)[] | undefined,
    private together: FlatValues | undefined,
    /** The separate values came first, and may hold spools. */
    private readonly ownsValues: boolean,
  ) {
    this.length = (separate ?? together!.counts ?? together!.items).length;
  }

  static of(values: readonly (WholeValue | undefined)[]): Column {
    return new Column(values, undefined, true);
  }

  static ofItems(values: FlatValues): Column {
    const column = new Column(undefined, values, false);
    return values.items.inMemory ? column : Column.of(column.values);
  }

  /** For items that know nothing of the sequences that they form. Each counts its places from 0. */
  static counted(
    items: ItemBatch,
    counts: readonly number[] | undefined,
    areSequences: boolean,
  ): Column {
    if (!areSequences) return Column.ofItems({ items, counts });
    const lengths = counts ?? times(items.length, () => 1);
    const starts = startsOf(lengths);
    const places = (at: number): number => at - starts[stretchAt(starts, at)]!;
    return Column.ofItems({
      items: items.placed(places, undefined),
      counts: lengths,
      areSequences,
    });
  }

  static concat(columns: readonly Column[]): Column {
    if (columns.length === 1) return columns[0]!;
    const flats = columns.map(({ flat }) => flat);
    if (!flats.every((flat) => flat !== undefined))
      return Column.of(joined(columns.map(({ values }) => values)));
    const counts = flats.some((flat) => flat.counts)
      ? joined(flats.map((flat) => flat.counts ?? times(flat.items.length, () => 1)))
      : undefined;
    const items = ItemBatch.concat(flats.map((flat) => flat.items));
    return Column.ofItems({ items, counts, areSequences: flats.some((flat) => flat.areSequences) });
  }

  /** They stay the column's. */
  get values(): readonly (WholeValue | undefined)[] {
    return (this.separate ??= this.separated());
  }

  /** Given if all of the values are in memory. */
  get flat(): FlatValues | undefined {
    if (this.together !== undefined || !this.values.every(isInMemory)) return this.together;
    const { values, counts } = this;
    const items = joined(
      values.map((value) =>
        value instanceof Sequence ? value.store.items! : value ? [value] : [],
      ),
    );
    const areSequences = values.some((value) => value instanceof Sequence);
    return (this.together = { items: ItemBatch.of(items), counts, areSequences });
  }

  /** As in `FlatValues`. */
  get counts(): readonly number[] | undefined {
    if (this.together) return this.together.counts;
    return this.values.every((value) => value instanceof Item)
      ? undefined
      : this.values.map(countOf);
  }

  get weight(): number {
    if (!this.ownsValues) return this.together!.items.weight;
    return this.values.reduce((sum, value) => sum + (value?.weight ?? 0), 0);
  }

  isAbsent(position: number): boolean {
    return this.separate
      ? this.separate[position] === undefined
      : this.together!.counts?.[position] === NO_VALUE;
  }

  /** All of its items in order. The caller releases what it is given. */
  *batches(): Generator<ItemBatch> {
    const { flat } = this;
    if (flat) yield flat.items;
    else for (const value of this.values) if (value) yield* batchesIn(value);
  }

  pick(positions: readonly number[]): Column {
    if (positions.length === this.length && isConsecutive(positions)) return this;
    if (this.ownsValues) return Column.of(positions.map((at) => this.values[at]));
    const { items, counts, areSequences = false } = this.together!;
    if (counts === undefined) return Column.ofItems({ items: items.pick(positions) });
    const { starts } = this;
    const picked: number[] = [];
    for (const position of positions)
      for (let at = starts[position]!; at < starts[position + 1]!; at++) picked.push(at);
    const areSingle = !areSequences && picked.length === positions.length;
    return Column.ofItems({
      items: items.pick(picked),
      counts: areSingle ? undefined : positions.map((at) => counts[at]!),
      areSequences,
    });
  }

  slice(from: number, to: number): Column {
    return this.pick(times(Math.min(to, this.length) - from, (at) => from + at));
  }

  retain(): this {
    if (this.ownsValues) for (const value of this.values) value?.retain();
    return this;
  }

  release(): void {
    if (this.ownsValues) for (const value of this.values) value?.release();
  }

  private get starts(): readonly number[] {
    return (this.knownStarts ??= startsOf(this.together!.counts!));
  }

  private separated(): readonly (WholeValue | undefined)[] {
    const { items: batch, counts, areSequences } = this.together!;
    const { items } = batch;
    if (counts === undefined) return items;
    const { starts } = this;
    return counts.map((count, at) => {
      if (count === NO_VALUE) return undefined;
      return areSequences
        ? new Sequence(items.slice(starts[at], starts[at + 1]))
        : items[starts[at]!];
    });
  }
}

export function countOf(value: WholeValue | undefined): number {
  return value instanceof Item ? 1 : (value?.length ?? NO_VALUE);
}

export function isInMemory(value: WholeValue | undefined): boolean {
  if (value instanceof Sequence)
    return value.store.items?.every(({ inMemory }) => inMemory) ?? false;
  return value?.inMemory ?? true;
}
