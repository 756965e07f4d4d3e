import { diffArrays } from 'diff';

/** What to keep where both sides changed the same lines. */
export type MergeChoice = 'mine' | 'theirs' | 'both';

/** Lines `start` to `end` of the older text became `lines`. */
interface Hunk {
  readonly start: number;
  readonly end: number;
  readonly lines: readonly string[];
}

/** A diff takes quadratic time in the number of changed lines. */
const MAX_CHANGED_LINES = 2000;

/** A three-way merge by lines. */
export function merge(
  base: string,
  mine: string,
  theirs: string,
  choice: MergeChoice,
): { text: string; hasOverlap: boolean } {
  const old = base.split('\n');
  const sides = [mine, theirs].map((text) => hunksOf(old, text.split('\n')));
  const [ofMine, ofTheirs] = sides as [Hunk[], Hunk[]];
  const parts: (readonly string[])[] = [];
  let [done, hasOverlap] = [0, false];
  for (const { start, end } of regionsOf(sides.flat())) {
    const [a, b] = [applied(old, ofMine, start, end), applied(old, ofTheirs, start, end)];
    const overlaps = a && b && a.join('\n') !== b.join('\n');
    const both = ['<<<<<<< mine', ...(a ?? []), '=======', ...(b ?? []), '>>>>>>> theirs'];
    parts.push(old.slice(done, start), overlaps ? { mine: a, theirs: b, both }[choice] : (a ?? b)!);
    hasOverlap ||= Boolean(overlaps);
    done = end;
  }
  return { text: [...parts, old.slice(done)].flat().join('\n'), hasOverlap };
}

function hunksOf(old: string[], now: string[]): Hunk[] {
  const changes = diffArrays(old, now, { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return [{ start: 0, end: old.length, lines: now }];
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of changes) {
    const end = added ? at : at + value.length;
    if (added || removed) {
      const open = hunks.at(-1)?.end === at ? hunks.pop()! : { start: at, lines: [] };
      hunks.push({ start: open.start, end, lines: added ? [...open.lines, ...value] : open.lines });
    }
    at = end;
  }
  return hunks;
}

/** Hunks that touch count as one region, since their order would be a guess. */
function regionsOf(hunks: Hunk[]): { start: number; end: number }[] {
  const regions: { start: number; end: number }[] = [];
  for (const { start, end } of hunks.sort((a, b) => a.start - b.start)) {
    const last = regions.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else regions.push({ start, end });
  }
  return regions;
}

/** What one side made of a region, or undefined if it left it alone. */
function applied(old: string[], hunks: Hunk[], start: number, end: number): string[] | undefined {
  const inside = hunks.filter((hunk) => hunk.start >= start && hunk.end <= end);
  if (inside.length === 0) return undefined;
  const upToLast = inside.flatMap((hunk, at) => [
    ...old.slice(inside[at - 1]?.end ?? start, hunk.start),
    ...hunk.lines,
  ]);
  return [...upToLast, ...old.slice(inside.at(-1)!.end, end)];
}
