import { ignore } from '../../async/waiting.js';
import { chainsIn } from '../../plan/execution.js';
import { readsOf } from '../../plan/layout/scope-tree.js';
import type { MapUnit, Read } from '../../plan/plan.js';
import { isInMemory, NO_VALUE } from '../../values/column.js';
import type { WholeValue } from '../../values/value.js';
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

/** In a joined pass, what a step reads of an outer row is sent again with each inner row. */
const MAX_REPEATED_WEIGHT = 1024;

/**
 * Joins the sequences of several outer rows, such as the words of many lines, into passes of about
 * `size` rows, so that a map inside a map has full batches too. `left` has the rows that were not joined.
 */
export function joinedPasses(
  map: MapUnit,
  outer: Batch,
  outerRows: readonly number[],
  size: number,
): { passes: Pass[]; left: readonly number[] } {
  const { sources, firstCome } = map;
  const [read, other] = sources.flat() as [Read, Read?];
  if (outerRows.length === 1 || other || firstCome || read.depth < outer.plan.depth)
    return { passes: [], left: outerRows };
  const live = new Set(outer.cell(read.slot).liveAmong(read, outerRows));
  const outerReads = chainsIn(map)
    .flatMap(([chain]) => chain.steps.flatMap(({ inputs }) => readsOf(inputs)))
    .filter((each) => each.depth <= outer.plan.depth && !outer.isShared(each));
  const isLight = (row: number): boolean =>
    outerReads.every((each) => {
      const value = outer.valueOf(each, row) as WholeValue | undefined;
      return isInMemory(value) && (value?.weight ?? 0) <= MAX_REPEATED_WEIGHT;
    });
  const joins = (row: number): boolean => outer.isAlive(row) && !live.has(row) && isLight(row);
  const whole = outerRows.filter(joins);
  const { items, counts } = outer.columnOf(read, whole).flat ?? {};
  const hasGaps = items?.withMeta().some(([, meta]) => meta.dropped_run);
  if (!items || !counts || hasGaps) return { passes: [], left: outerRows };
  const left = whole.length < outerRows.length ? outerRows.filter((row) => !joins(row)) : [];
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
