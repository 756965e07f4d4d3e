import { Condition, ignore } from '../async/waiting.js';
import type { CapArg } from '../caps/cap.js';
import type { Argument } from '../relay/request-input.js';
import { ItemBatch } from '../values/item-batch.js';
import type { ItemStream } from '../values/item-stream.js';
import { Item, type Source } from '../values/item.js';
import { LiveReference } from '../values/live-selector.js';
import {
  batchesIn,
  isWhole,
  Sequence,
  streamOf,
  type Value,
  type WholeValue,
} from '../values/value.js';

/**
 * What an argument gets from its members. Several are a gather: those that are present, in order,
 * as one sequence, whose items take their member's source if they have none. A whole value that comes back is the caller's to release.
 */
export function gather(
  arg: CapArg,
  members: readonly (Argument | undefined)[],
  sources: readonly (Source | undefined)[] = [],
): Argument | undefined {
  const [only] = members;
  if (members.length === 1 && !(arg.isSequence && only instanceof Item)) {
    if (only === undefined || only instanceof LiveReference) return only;
    return isWhole(only) ? only.retain() : only;
  }
  const present = members.filter((member) => member !== undefined) as Value[];
  const own = sources.filter((_, at) => members[at] !== undefined);
  return present.every(isWhole) ? concatenation(present, own) : oneAfterAnother(present, own);
}

function concatenation(
  parts: readonly WholeValue[],
  sources: readonly (Source | undefined)[],
): Sequence {
  for (const part of parts) part.retain();
  return new Sequence({
    length: parts.reduce((sum, part) => sum + (part instanceof Item ? 1 : part.length), 0),
    weight: parts.reduce((sum, part) => sum + part.weight, 0),
    *batches() {
      const renumber = renumbering();
      for (const [at, part] of parts.entries())
        for (const items of batchesIn(part)) yield renumber(items, sources[at]);
    },
    release: () => parts.forEach((part) => part.release()),
  });
}

/** Only the member being read holds its producer back; the later ones go to disk. */
function oneAfterAnother(
  members: readonly Value[],
  sources: readonly (Source | undefined)[],
): ItemStream {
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
        if (items !== undefined) return renumber(items, sources[at]);
      }
    },
    holdBack: (on) => streams[at]?.holdBack?.(on),
    close: () => streams.forEach((stream) => stream.close()),
  };
}

/** For `merge`: the items of all members, as they come. */
export function interleave(
  members: readonly (Argument | undefined)[],
  sources: readonly (Source | undefined)[] = [],
): Value {
  const present = members.filter((member) => member !== undefined) as Value[];
  const own = sources.filter((_, at) => members[at] !== undefined);
  if (present.every(isWhole)) return concatenation(present, own);
  const streams = present.map(streamOf);
  const renumber = renumbering();
  // Each member has one read under way, so a busy one cannot crowd out the others.
  const answered: { at: number; read: Promise<ItemBatch | undefined> }[] = [];
  const changed = new Condition();
  let open = streams.length;
  let isClosed = false;
  const ask = (at: number): void => {
    const read = streams[at]!.read();
    const note = (): void => {
      if (isClosed) read.then((late) => late?.release(), ignore);
      else answered.push({ at, read });
      changed.notify();
    };
    read.then(note, note);
  };
  streams.forEach((_, at) => ask(at));
  return {
    isSequence: true,
    unbounded: true,
    async read() {
      while (open > 0 && !isClosed) {
        const next = answered.shift();
        const items = await (next ? next.read : changed.wait());
        if (next && !items) open--;
        if (!next || !items) continue;
        ask(next.at);
        return renumber(items, own[next.at]);
      }
    },
    holdBack: (on) => streams.forEach((stream) => stream.holdBack?.(on)),
    close() {
      isClosed = true;
      for (const { read } of answered.splice(0)) read.then((late) => late?.release(), ignore);
      for (const stream of streams) stream.close();
      changed.notify();
    },
  };
}

function renumbering(): (items: ItemBatch, source: Source | undefined) => ItemBatch {
  let count = 0;
  return (items, source) => {
    const placed = items.withPlaces(count);
    count += items.length;
    return source ? placed.withSource(source) : placed;
  };
}
