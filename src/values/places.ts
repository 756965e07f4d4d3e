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
