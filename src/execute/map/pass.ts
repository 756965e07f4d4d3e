import type { MapUnit, Read } from '../../plan/plan.js';
import { NO_VALUE } from '../../values/column.js';
import { ignore } from '../../async/waiting.js';
import { Batch } from '../batch.js';
import { Rows } from './rows.js';
import { type RowSource, Zip, type ZipSource } from './zip.js';

/**
 * One loop of a map: over the sequence of one outer row, or over the short sequences of several
 * outer rows together.
 */
export interface Pass {
  readonly reader: RowSource;
  readonly outerRows: readonly number[];
  /**
   * For each outer row, the number of rows up to its last. It is `[Infinity]` for a single outer
   * row, whose length may be unknown.
   */
  readonly ends: readonly number[];
}

/** `groups` has the sequences that are zipped, with those that come from the same items together. */
export function passOver(groups: readonly (readonly ZipSource[])[], outerRow: number): Pass {
  return { reader: new Zip(groups, outerRow), outerRows: [outerRow], ends: [Infinity] };
}

/**
 * Joins the sequences of several outer rows, such as the words of many lines, into passes of about
 * `size` rows, so that a map inside a map has full batches too. It answers with the rows that are left.
 */
export function joinedPasses(
  { sources, firstCome }: MapUnit,
  outer: Batch,
  outerRows: readonly number[],
  size: number,
): { passes: Pass[]; left: readonly number[] } {
  const [read, other] = sources.flat() as [Read, Read?];
  if (outerRows.length === 1 || other || firstCome || read.depth < outer.plan.depth)
    return { passes: [], left: outerRows };
  const live = new Set(outer.cell(read.slot).liveAmong(read, outerRows));
  const whole = outerRows.filter((row) => outer.isAlive(row) && !live.has(row));
  const { items, counts } = outer.columnOf(read, whole).flat ?? {};
  const hasGaps = items?.withMeta().some(([, meta]) => meta.dropped_run);
  if (!items || !counts || hasGaps) return { passes: [], left: outerRows };
  const left =
    whole.length < outerRows.length
      ? outerRows.filter((row) => !outer.isAlive(row) || live.has(row))
      : [];
  const passes: Pass[] = [];
  for (let at = 0, offset = 0; at < whole.length;) {
    const [own, ends, owners] = [[], [], []] as [number[], number[], number[]];
    for (
      ;
      at < whole.length && counts[at] !== NO_VALUE && owners.length + counts[at]! <= size;
      at++
    ) {
      for (let count = counts[at]!; count > 0; count--) owners.push(whole[at]!);
      own.push(whole[at]!);
      ends.push(owners.length);
    }
    if (own.length === 0) {
      offset += Math.max(0, counts[at]!);
      left.push(whole[at++]!);
      continue;
    }
    const nodes = new Map([[read.node, items.slice(offset, (offset += owners.length))]]);
    passes.push({ reader: readerOf(new Rows(nodes, 0, false, owners)), outerRows: own, ends });
  }
  return { passes, left };
}

function readerOf(rows: Rows): RowSource {
  const unread = rows.size > 0 ? [rows] : [];
  return {
    unbounded: false,
    length: () => Promise.resolve(rows.size),
    read: () => Promise.resolve(unread.pop()),
    close: ignore,
  };
}
