/* These run for every batch, where `Array.from` and `flat` would take several times as long. */

export function times<T>(length: number, make: (at: number) => T): T[] {
  const all = new Array<T>(length);
  for (let at = 0; at < length; at++) all[at] = make(at);
  return all;
}

export function joined<T>(parts: readonly (readonly T[])[]): T[] {
  const all: T[] = [];
  for (const part of parts) for (let at = 0; at < part.length; at++) all.push(part[at]!);
  return all;
}

export function isConsecutive(numbers: readonly number[]): boolean {
  for (let at = 1; at < numbers.length; at++) if (numbers[at] !== numbers[0]! + at) return false;
  return numbers.length > 0;
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(
  all: readonly T[],
  keyOf: (each: T, at: number) => Key,
): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  all.forEach((each, at) => {
    const key = keyOf(each, at);
    if (!groups.get(key)?.push(each)) groups.set(key, [each]);
  });
  return groups;
}

/** A slice, or the array itself if the slice is all of it. Callers can then compare by identity. */
export function sliced<T>(all: readonly T[], from: number, to: number): readonly T[] {
  return from === 0 && to >= all.length ? all : all.slice(from, to);
}

/** Where stretches of these lengths start if laid end to end, and where the last ends. A negative length is 0. */
export function startsOf(lengths: readonly number[]): number[] {
  const starts = new Array<number>(lengths.length + 1).fill(0);
  for (let at = 0; at < lengths.length; at++)
    starts[at + 1] = starts[at]! + Math.max(0, lengths[at]!);
  return starts;
}

/** Which of those stretches holds this position. */
export function stretchAt(starts: readonly number[], position: number): number {
  let [from, to] = [0, starts.length - 1];
  while (to - from > 1) {
    const middle = (from + to) >>> 1;
    if (starts[middle]! <= position) from = middle;
    else to = middle;
  }
  return from;
}
