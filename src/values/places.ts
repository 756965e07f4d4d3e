import { startsOf, stretchAt, times } from './arrays.js';
import type { Place } from './item.js';

/** A place for each item, that of the first of consecutive ones, or a function where few are ever asked for. */
export type Places = readonly Place[] | number | ((position: number) => Place);

export function placeIn(places: Places, position: number): Place {
  if (typeof places === 'number') return places + position;
  return typeof places === 'function' ? places(position) : places[position]!;
}

export function placesFrom(places: Places, from: number, to: number): Places {
  if (typeof places === 'number') return places + from;
  if (typeof places !== 'function') return places.slice(from, to);
  // Cutting item after item must not nest calls without end.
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
