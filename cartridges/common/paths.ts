import { setImmediate } from 'node:timers/promises';

import { type BatchConsumer, type Call, type Item, ItemBatch, rawItem, textOf } from 'capdag/sdk';

import { DiskList } from './disk-list.js';
import type { Field } from './field.js';
import { JsonRecord } from './record.js';

/** Matches every record with a dot in a key, and few others. */
const MAY_HAVE_DOTTED_KEY = /\.[^".]*"\s*:|\\["u]/;

/**
 * A name with dots is a path only if no record has that name. So records wait on disk until one has
 * it, or the input ends. Those of a feed cannot wait, and `Field` refuses a name that comes too late.
 */
export function withPaths(
  fields: readonly Field[],
  call: Call,
  consumer: BatchConsumer,
): BatchConsumer {
  let open = fields.filter(({ mayBePath }) => mayBePath);
  if (open.length === 0) return consumer;
  const held = new DiskList<[text: string, meta: Item['meta'] | null, sourceAt: number]>(call);
  const sources: Item['source'][] = [];
  const release = async (): Promise<void> => {
    open = [];
    for (const block of held.blocks()) {
      const items = block.map(([text, meta, sourceAt]) =>
        rawItem(text, meta ?? undefined, sources[sourceAt]),
      );
      for (const batch of ItemBatch.of(items).bySource()) await consumer.items(batch);
      await setImmediate();
      call.signal.throwIfAborted();
    }
  };
  const hold = (item: Item): void => {
    const text = textOf(item);
    if (item.source !== sources.at(-1)) sources.push(item.source);
    held.add([text, item.meta, sources.length - 1], text.length);
    if (!MAY_HAVE_DOTTED_KEY.test(text)) return;
    const record = new JsonRecord(text);
    open = open.filter((field) => !field.isNamedIn(record));
  };
  return {
    async items(batch) {
      if (open.length === 0 || call.isFeed) return consumer.items(batch);
      let at = 0;
      while (at < batch.length && open.length > 0) hold(batch.items[at++]!);
      if (open.length > 0) return;
      await release();
      if (at < batch.length) await consumer.items(batch.slice(at));
    },
    async end() {
      if (open.length > 0) await release();
      await consumer.end?.();
    },
  };
}
