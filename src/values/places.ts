import { startsOf, stretchAt, times } from './arrays.js';
import type { Place } from './item.js';

/**
 * The places of a batch's items: a list, the first of consecutive places, or a function that
 * computes them on demand.
 */
export type Places = readonly Place[] | number | ((position: number) => Place);

export function placeIn(places: Places, position: number): Place {
  if (typeof places === 'number') return places + position;
  return typeof places === 'function' ? places(position) : places[position]!;
}

export function placesFrom(places: Places, from: number, to: number): Places {
  if (typeof places === 'number') return places + from;
  if (typeof places !== 'function') return places.slice(from, to);
  // Slicing a batch again and again must not build an ever deeper chain of functions.
  return from === 0 ? places : times(to - from, (at) => places(from + at));
}

/** The places of several batches, which have these lengths, as those of one. */
export function joinedPlaces(parts: readonly Places[], lengths: readonly number[]): Places {
  const [first] = parts;
  const starts = startsOf(lengths);
  if (typeof first === 'number' && parts.every((each, at) => each === first + starts[at]!))
    return first;
  return (position) => {
    const part = stretchAt(starts, position);
    return placeIn(parts[part]!, position - starts[part]!);
  };
}

/** Places as stretches in which only the last index counts up. That is far less to store. */
export interface PlaceRanges {
  /** Where each stretch starts, and where the last ends. */
  readonly starts: readonly number[];
  readonly firsts: readonly Place[];
}

export function rangesOf(length: number, placeAt: (position: number) => Place): PlaceRanges {
  const [starts, firsts]: [number[], Place[]] = [[], []];
  for (let at = 0, start = 0, first: Place | undefined; at < length; at++) {
    const place = placeAt(at);
    if (first !== undefined && isAhead(place, first, at - start)) continue;
    starts.push((start = at));
    firsts.push((first = place));
  }
  return { starts: [...starts, length], firsts };
}

export function placesIn({ starts, firsts }: PlaceRanges): Places {
  if (firsts.length === 1 && typeof firsts[0] === 'number') return firsts[0];
  return (position) => {
    const stretch = stretchAt(starts, position);
    const [first, steps] = [firsts[stretch]!, position - starts[stretch]!];
    if (typeof first === 'number') return first + steps;
    const place = first.slice();
    place[place.length - 1]! += steps;
    return place;
  };
}

function isAhead(place: Place, first: Place, steps: number): boolean {
  if (typeof first === 'number') return place === first + steps;
  if (typeof place === 'number' || place.length !== first.length) return false;
  const last = first.length - 1;
  for (let level = 0; level < last; level++) if (place[level] !== first[level]) return false;
  return place[last] === first[last]! + steps;
}
