import { ItemBatch } from '../values/item-batch.js';
import { Item, type Meta } from '../values/item.js';
import { PACKING_BYTES } from '../values/packed-items.js';
import { protocolError } from './frame.js';
import type { NamedPayload } from './named-items.js';

/*
 * An item whose source differs from the one before has a mark in its meta (values/source-marks.ts),
 * and would take a frame of its own. After a sort of several files that is nearly every item, so the
 * marks then go in the meta of a packed chunk.
 */

/** With fewer marks than one in so many items, the stretches between them are worth their frames. */
const ITEMS_PER_MARK = 32;
const INDEX_BYTES = 8;
const UNMARKED = -1;

const isOnlyMark = (meta: Meta): boolean =>
  meta.capdag_source !== undefined && Reflect.ownKeys(meta).length === 1;

export function hasManyMarks(batch: ItemBatch): boolean {
  const marks = batch.withMeta().filter(([, meta]) => isOnlyMark(meta)).length;
  return marks > 1 && marks * ITEMS_PER_MARK >= batch.length;
}

/** The items in order: the short ones packed with their marks, and the others as they are. */
export function* packingMarked(batch: ItemBatch, maxBytes: number): Generator<NamedPayload | Item> {
  let [items, marks, sources, bytes] = [[] as Item[], [] as number[], [] as string[], 0];
  const indexes = new Map<unknown, number>();
  function take(): NamedPayload {
    const meta = { marks: `{"sources":[${sources.join()}],"items":[${marks.join()}]}` };
    const taken = { ...ItemBatch.of(items).asPayload(), meta };
    [items, marks, sources, bytes] = [[], [], [], 0];
    indexes.clear();
    return taken;
  }
  for (const item of batch) {
    const source = item.meta?.capdag_source;
    const json =
      source === undefined ? '' : (sources[indexes.get(source)!] ?? JSON.stringify(source));
    // A character may take three bytes.
    const size = 3 * (item.roughSize + json.length + 1) + PACKING_BYTES + INDEX_BYTES;
    const isPacked = item.inMemory && (!item.meta || isOnlyMark(item.meta)) && size <= maxBytes;
    if (items.length > 0 && (!isPacked || bytes + size > maxBytes)) yield take();
    if (!isPacked) {
      yield item;
      continue;
    }
    if (source !== undefined && !indexes.has(source)) indexes.set(source, sources.push(json) - 1);
    items.push(item);
    marks.push(indexes.get(source) ?? UNMARKED);
    bytes += size;
  }
  if (items.length > 0) yield take();
}

/** The items of a packed chunk, with the marks in its meta if it has any. */
export function withMarks(batch: ItemBatch, meta: Meta | undefined): ItemBatch {
  if (typeof meta?.marks !== 'string') return batch;
  const { sources, items } = JSON.parse(meta.marks) as { sources: unknown[]; items: number[] };
  if (items.length !== batch.length) throw protocolError('a packed chunk has the wrong marks');
  const metas = sources.map((capdag_source) => ({ capdag_source }));
  const marked = ({ content, place }: Item, at: number): Item =>
    new Item(content, place, undefined, metas[items[at]!]);
  return ItemBatch.of(batch.items.map(marked));
}
