import { distance } from 'fastest-levenshtein';

/** The known name that `typed` is most likely a typo for, if any is near. */
export function nearest(typed: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let limit = Math.max(2, Math.floor(typed.length / 3));
  for (const name of known) {
    if (Math.abs(name.length - typed.length) > limit) continue;
    const edits = distance(typed.toLowerCase(), name.toLowerCase());
    if (edits <= limit && edits < typed.length) [best, limit] = [name, edits - 1];
  }
  return best;
}

/** A hint that offers the nearest name, or else `otherwise`. */
export function didYouMean(typed: string, known: Iterable<string>, otherwise: string): string {
  const name = nearest(typed, known);
  return name === undefined ? otherwise : `did you mean \`${name}\`?`;
}
