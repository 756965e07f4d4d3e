import { Item } from '../stream/item.js';
import { joinLoads, type ReadonlyLoad } from '../stream/load.js';
import { Pack } from '../stream/pack.js';
import type { Whole } from '../stream/value.js';

/**
 * A value for each of some runs, `undefined` where it is absent. Short items stay packed until
 * somebody asks for one of them, which for most runs of a map nobody in the host ever does.
 */
export type Column = readonly (Whole | undefined)[] | Pack;

/** Some runs of a batch, in order, and what each of them has. */
export interface Part {
  readonly runs: readonly number[];
  readonly values: Column;
}

export function valuesIn(column: Column): readonly (Whole | undefined)[] {
  return column instanceof Pack ? column.open() : column;
}

export function retainColumn(column: Column): void {
  if (!(column instanceof Pack)) for (const value of column) value?.retain();
}

export function releaseColumn(column: Column): void {
  if (!(column instanceof Pack)) for (const value of column) value?.release();
}

export function slicePart({ runs, values }: Part, from: number, to: number): Part {
  return { runs: runs.slice(from, to), values: values.slice(from, to) };
}

export function joinParts(parts: readonly Part[]): Part {
  if (parts.length === 1) return parts[0]!;
  const runs = ([] as number[]).concat(...parts.map((part) => part.runs));
  const columns = parts.map(({ values }) => values);
  if (columns.every(isLoad)) return { runs, values: joinLoads(columns) };
  return { runs, values: ([] as (Whole | undefined)[]).concat(...columns.map(valuesIn)) };
}

function isLoad(column: Column): column is ReadonlyLoad {
  return column instanceof Pack || column.every((value) => value instanceof Item);
}

/** Runs are always listed in order, so their ends tell. */
export function areConsecutive(runs: readonly number[]): boolean {
  return runs.length > 0 && runs.at(-1)! - runs[0]! === runs.length - 1;
}
