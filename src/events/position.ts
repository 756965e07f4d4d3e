import type { SourceText, Span } from './failure.js';

/**
 * Where a span is. Lines and columns count from 1, and a column is a code point. Offsets count
 * UTF-16 units from 0. The end is just past the last character.
 */
export interface Position {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly offset: number;
  readonly end_line: number;
  readonly end_column: number;
  readonly end_offset: number;
}

/** Sorted offsets, so that a plan's many spans do not each cost a pass over the text. */
interface TextIndex {
  readonly lineStarts: readonly number[];
  /** The units that take no column: a BOM, and the second half of each surrogate pair. */
  readonly uncounted: readonly number[];
}

const indexes = new WeakMap<SourceText, TextIndex>();

export function positionOf({ source, start, end }: Span): Position {
  const { lineStarts, uncounted } = indexOf(source);
  const locate = (offset: number): [number, number] => {
    const line = countBelow(lineStarts, offset + 1);
    const first = lineStarts[line - 1]!;
    const skipped = countBelow(uncounted, offset) - countBelow(uncounted, first);
    return [line, offset - first - skipped + 1];
  };
  const [[line, column], [end_line, end_column]] = [locate(start), locate(end)];
  return { file: source.name, line, column, offset: start, end_line, end_column, end_offset: end };
}

function indexOf(source: SourceText): TextIndex {
  const ends = (pattern: RegExp): number[] =>
    Array.from(source.text.matchAll(pattern), (match) => match.index + match[0].length);
  const index = indexes.get(source) ?? {
    lineStarts: [0, ...ends(/\r\n?|\n/g)],
    uncounted: ends(/^\ufeff|[\ud800-\udbff][\udc00-\udfff]/g).map((end) => end - 1),
  };
  indexes.set(source, index);
  return index;
}

function countBelow(sorted: readonly number[], limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle]! < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
