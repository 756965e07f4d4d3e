import type { CapArg } from '../caps/cap.js';
import type { Argument } from '../relay/request-input.js';
import { times } from '../values/arrays.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item } from '../values/item.js';
import { LiveReference } from '../values/live-selector.js';
import {
  batchesIn,
  streamOf,
  isWhole,
  Sequence,
  type Value,
  type WholeValue,
} from '../values/value.js';

/**
 * What an argument gets from its members. Several are a gather: those that are present, in order,
 * as one sequence. A whole value that comes back is the caller's to release.
 */
export function gather(
  arg: CapArg,
  members: readonly (Argument | undefined)[],
): Argument | undefined {
  const [only] = members;
  if (members.length === 1 && !(arg.isSequence && only instanceof Item)) {
    if (only === undefined || only instanceof LiveReference) return only;
    return isWhole(only) ? only.retain() : only;
  }
  const present = members.filter((member) => member !== undefined) as Value[];
  return present.every(isWhole) ? concatenation(present) : oneAfterAnother(present);
}

function concatenation(parts: readonly WholeValue[]): Sequence {
  for (const part of parts) part.retain();
  return new Sequence({
    length: parts.reduce((sum, part) => sum + (part instanceof Item ? 1 : part.length), 0),
    weight: parts.reduce((sum, part) => sum + part.weight, 0),
    *batches() {
      const renumber = renumbering();
      for (const part of parts) for (const items of batchesIn(part)) yield renumber(items);
    },
    release: () => parts.forEach((part) => part.release()),
  });
}

/** Only the member being read holds its producer back; the later ones go to disk. */
function oneAfterAnother(members: readonly Value[]): ItemStream {
  const streams = members.map(streamOf);
  const renumber = renumbering();
  let at = 0;
  return {
    isSequence: true,
    unbounded: true,
    async read() {
      for (let stream; (stream = streams[at]); at++) {
        stream.holdBack?.(true);
        const items = await stream.read();
        if (items !== undefined) return renumber(items);
      }
    },
    holdBack: (on) => streams[at]?.holdBack?.(on),
    close: () => streams.forEach((stream) => stream.close()),
  };
}

function renumbering(): (items: ItemBatch) => ItemBatch {
  let count = 0;
  return (items) =>
    items.placed(
      (count += items.length) - items.length,
      items.sourcesAt(times(items.length, (at) => at)),
    );
}
