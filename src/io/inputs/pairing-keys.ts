import { bareStem } from '../results/stems.js';
import type { InputFile } from './input.js';

/** A key for each file of one input, in order. */
export type PairingKeys = readonly string[];

type KeyStrategy = (files: readonly InputFile[]) => string[][];

const MAX_SUFFIXES = 4;

/** Ways to derive keys from names, the most reliable first. Each gives variants that can be mixed. */
const KEY_STRATEGIES: readonly KeyStrategy[] = [
  (files) => [
    files.map(({ chosen, matched, name }) => chosen || (matched ?? bareStem(name))),
    // What `*` matches in `images/*` and `labels/*` includes the extensions.
    files.map(({ name }) => bareStem(name)),
    // `cat.jpg` is the stem of `cat.jpg.json`.
    files.map(({ name }) => name),
  ],
  // Only one of the globs may have braces.
  (files) => [files.map(({ matched, name }) => matched ?? bareStem(name))],
  withoutSharedEnds,
];

/** The keys that pair the most files of two inputs, if any pair. */
export function sharedKeys(
  one: readonly InputFile[],
  other: readonly InputFile[],
): readonly [PairingKeys, PairingKeys] | undefined {
  for (const strategy of KEY_STRATEGIES) {
    const keysOf = (files: readonly InputFile[]): PairingKeys[] =>
      strategy(files).map((keys) => keys.map((key) => key.normalize()));
    const [ours, theirs] = [keysOf(one), keysOf(other)];
    let best: readonly [PairingKeys, PairingKeys] | undefined;
    let bestCount = 0;
    for (const left of ours) {
      const known = new Set(left);
      for (const right of theirs) {
        const count = new Set(right.filter((key) => known.has(key))).size;
        if (count > bestCount) [best, bestCount] = [[left, right], count];
        if (bestCount === Math.min(one.length, other.length)) return best;
      }
    }
    if (best) return best;
  }
  return undefined;
}

/** Stems less the words that all of them end or begin with, such as `_R1` or `mask_`. */
function withoutSharedEnds(files: readonly InputFile[]): string[][] {
  const stems = files.map(({ name }) => bareStem(name));
  const bases = stems.map((stem) => stem.slice(stem.lastIndexOf('/') + 1));
  const [first = ''] = bases;
  const cuts = Array.from({ length: first.length }, (_, at) => at);
  // A cut must not fall within a word or a number.
  const isCut = (base: string, at: number): boolean =>
    at > 0 && at < base.length && !/^(\p{L}{2}|\d\d)$/u.test(base.slice(at - 1, at + 1));
  const prefix = cuts.findLast((at) =>
    bases.every((base) => base.startsWith(first.slice(0, at)) && isCut(base, at)),
  );
  const suffixes = cuts
    .map((at) => first.slice(at))
    .filter((end) =>
      bases.every((base) => base.endsWith(end) && isCut(base, base.length - end.length)),
    )
    .map(({ length }) => length);
  // Where files are missing, the rest may happen to share more than those of the other input do.
  const ends = new Set([0, ...suffixes.slice(-MAX_SUFFIXES).reverse(), suffixes[0] ?? 0]);
  return [...new Set([0, prefix ?? 0])].flatMap((start) =>
    [...ends]
      .filter((end) => bases.every(({ length }) => start + end < length))
      .map((end) =>
        bases.map(
          (base, at) => stems[at]!.slice(0, -base.length) + base.slice(start, base.length - end),
        ),
      ),
  );
}
