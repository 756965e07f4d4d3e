import type { Conversion, ConversionIndex, Readers } from './conversions.js';
import { type NodeForm, formatOf, isPlainText, spellingsOf } from './forms.js';

/** A form that can be reached, with every best way to it. */
export interface Reached extends NodeForm {
  readonly steps: number;
  /** The indexes of the given arguments that the way has used, sorted. */
  readonly used: readonly number[];
  /** No step may follow. */
  readonly isEnd: boolean;
  downloads: number;
  ways: { readonly from: readonly Reached[]; readonly by: Conversion }[];
}

interface Exploration {
  /** The source, and then the rest by their number of steps. */
  readonly reached: readonly Reached[];
  /** Whether a bound ended the search early. */
  readonly isCut: boolean;
}

interface ExploreOptions {
  /** Also takes the steps whose types fit, but do not show that they convert. */
  readonly guesses: boolean;
  /** The given arguments that tell ways apart. */
  readonly tracked: ReadonlySet<number>;
}

/** Caps that patch types can make more of them than there are caps, so the work has a bound. */
const MAX_PATCHES = 20_000;
const MAX_FORMS = 50_000;

/** A breadth-first search. It follows each group of readers once, however many forms it takes. */
export function explore(
  source: NodeForm,
  index: ConversionIndex,
  { guesses, tracked }: ExploreOptions,
): Exploration {
  const start: Reached = { ...source, steps: 0, used: [], isEnd: false, downloads: 0, ways: [] };
  const seen = new Map([[keyOf(start), start]]);
  const followed = new Map<Readers, Set<string>>();
  let patches = 0;
  for (let level = [start]; level.length > 0;) {
    const next: Reached[] = [];
    for (const [readers, from] of arrivals(level, index, guesses, followed)) {
      const [first] = from as [Reached];
      if (readers.isPatch) patches += readers.conversions.length;
      if (patches > MAX_PATCHES || seen.size > MAX_FORMS)
        return { reached: [...seen.values()], isCut: true };
      // A cap that takes any bytes, such as `gzip`, only wraps them, so a route that unwraps them
      // again gains nothing.
      const isEnd = !guesses && readers.accepts.isTop && !readers.reads;
      for (const by of readers.conversions) {
        const { urn, mainArg } = by.cap;
        const taken = by.takes.filter((each) => tracked.has(each) && !first.used.includes(each));
        const found: Reached = {
          type: readers.isPatch ? first.type.patched(urn.in, urn.out) : by.output.urn,
          isSplit: by.output.isSequence || (first.isSplit && !mainArg!.isSequence),
          steps: first.steps + 1,
          used: taken.length > 0 ? [...first.used, ...taken].sort() : first.used,
          isEnd,
          downloads: first.downloads + Number(!by.isInstalled),
          ways: [{ from, by }],
        };
        const key = keyOf(found);
        const known = seen.get(key);
        if (known === undefined) {
          seen.set(key, found);
          if (!isEnd) next.push(found);
        } else if (known.steps === found.steps && found.downloads <= known.downloads) {
          if (found.downloads < known.downloads)
            [known.ways, known.downloads] = [[], found.downloads];
          known.ways.push({ from, by });
        }
      }
    }
    level = next;
  }
  return { reached: [...seen.values()], isCut: false };
}

/** The source has a key of its own, so that a way back to its type is found too. */
function keyOf({ type, isSplit, used, isEnd, steps }: Reached): string {
  return `${type.toString()} ${isSplit} ${isEnd} ${steps === 0} ${used.join()}`;
}

/** The readers that this level is the first to reach, each with the cheapest forms that it takes. */
function arrivals(
  level: readonly Reached[],
  index: ConversionIndex,
  guesses: boolean,
  followed: Map<Readers, Set<string>>,
): [Readers, Reached[]][] {
  const found = new Map<Readers, Map<string, Reached[]>>();
  for (const form of level) {
    const types = form.steps === 0 ? spellingsOf(form.type) : [form.type];
    for (const readers of new Set(types.flatMap((type) => index.candidatesFor(type)))) {
      const { accepts, reads, isVague, isPatch } = readers;
      const key = isPatch ? keyOf(form) : `${form.isSplit} ${form.used.join()}`;
      if (followed.get(readers)?.has(key)) continue;
      const fits =
        form.steps === 0
          ? types.some((type) => type.satisfies(accepts))
          : form.type.conformsTo(accepts);
      if (!fits || (reads && !reads.includes(formatOf(form)))) continue;
      if (isVague && !guesses && (accepts.isTop || !isPlainText(form.type))) continue;
      if (!found.has(readers)) found.set(readers, new Map());
      const best = found.get(readers)!.get(key);
      if (!best || form.downloads < best[0]!.downloads) found.get(readers)!.set(key, [form]);
      else if (form.downloads === best[0]!.downloads) best.push(form);
    }
  }
  return [...found].flatMap(([readers, byKey]) => {
    if (!followed.has(readers)) followed.set(readers, new Set());
    for (const key of byKey.keys()) followed.get(readers)!.add(key);
    return [...byKey.values()].map((from): [Readers, Reached[]] => [readers, from]);
  });
}

export interface RouteStep {
  readonly by: Conversion;
  readonly gives: NodeForm;
}

/** The first `limit` of the best ways to these forms. */
export function pathsTo(ends: readonly Reached[], limit: number): RouteStep[][] {
  type Tail = { readonly step: RouteStep; readonly rest: Tail } | undefined;
  const paths: RouteStep[][] = [];
  const open = ends.slice(0, limit).map((end): [Reached, Tail] => [end, undefined]);
  open.reverse();
  while (open.length > 0 && paths.length < limit) {
    const [gives, rest] = open.pop()!;
    if (gives.steps === 0) {
      const path: RouteStep[] = [];
      for (let tail = rest; tail; tail = tail.rest) path.push(tail.step);
      paths.push(path);
    }
    const earlier = gives.ways
      .slice(0, limit)
      .flatMap(({ from, by }) =>
        from.slice(0, limit).map((form): [Reached, Tail] => [form, { step: { by, gives }, rest }]),
      );
    open.push(...earlier.slice(0, limit).reverse());
  }
  return paths;
}
