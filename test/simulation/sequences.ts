/*
 * The evaluator's sequences. An entry knows its place among the items that it came from, and has no
 * value if its run was dropped. A sequence is `vague` if a dropped run may have owed it any number
 * of items, so that nobody can say how it would pair by count.
 */

export function sequenceOf(values) {
  return { entries: values.map((value, place) => ({ place: `${place}`, value })), vague: false };
}

export function valuesIn({ entries }) {
  return entries.flatMap(({ value }) => value ?? []);
}

/**
 * The rows of a map, or nothing if the lengths differ. The nodes of a group pair by place and groups
 * by count. A row has no items if a dropped run left a gap in it.
 */
export function zip(groups, sequenceAt) {
  const columns = groups.map((nodes) => {
    const byPlace = nodes.map((node) => new Map(sequenceAt(node).entries.map((e) => [e.place, e])));
    return [...byPlace[0].keys()]
      .filter((place) => byPlace.every((entries) => entries.has(place)))
      .map((place) => ({ place, items: nodes.map((n, at) => [n, byPlace[at].get(place).value]) }));
  });
  if (columns.some(({ length }) => length !== columns[0].length)) return undefined;
  return columns[0].map(({ place }, index) => {
    const items = columns.flatMap((column) => column[index].items);
    const isWhole = items.every(([, value]) => value !== undefined);
    return { place: groups.length > 1 ? `${index}` : place, items: isWhole && new Map(items) };
  });
}

/** What a map collects, from each run's `{ place, dropped, value }`. */
export function flatten(parts, eachIsSequence) {
  const entries = parts.flatMap(({ place, dropped, value }) => {
    if (!eachIsSequence) return dropped || value !== undefined ? [{ place, value }] : [];
    return (value?.entries ?? []).map((entry) => ({ ...entry, place: `${place}.${entry.place}` }));
  });
  const vague = eachIsSequence && parts.some(({ dropped, value }) => dropped || value?.vague);
  return { entries, vague };
}
