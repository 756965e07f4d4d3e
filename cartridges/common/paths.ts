import { setImmediate } from 'node:timers/promises';

import { type Call, type Consumer, type Item, rawItem, textOf } from 'capdag/sdk';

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
  consumer: Consumer<Item>,
): Consumer<Item> {
  let open = fields.filter(({ mayBePath }) => mayBePath);
  if (open.length === 0) return consumer;
  const held = new DiskList<[text: string, meta: Item['meta'] | null, sourceAt: number]>(call);
  const sources: Item['source'][] = [];
  const release = async (): Promise<void> => {
    open = [];
    for (const block of held.blocks()) {
      for (const [text, meta, sourceAt] of block) {
        const pause = consumer.item(rawItem(text, meta ?? undefined, sources[sourceAt]));
        if (pause) await pause;
      }
      await setImmediate();
      call.signal.throwIfAborted();
    }
  };
  return {
    item(item) {
      if (open.length === 0 || call.isFeed) return consumer.item(item);
      const text = textOf(item);
      if (item.source !== sources.at(-1)) sources.push(item.source);
      held.add([text, item.meta, sources.length - 1], text.length);
      if (!MAY_HAVE_DOTTED_KEY.test(text)) return undefined;
      const record = new JsonRecord(item);
      open = open.filter((field) => !field.isNamedIn(record));
      return open.length === 0 ? release() : undefined;
    },
    async end() {
      if (open.length > 0) await release();
      await consumer.end?.();
    },
  };
}
