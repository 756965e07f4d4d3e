import type { ItemStream } from './item-stream.js';
import { ItemBatch } from './item-batch.js';

/** A live input, such as a pipe or a device. */
export interface Feed extends ItemStream {
  /** Stops the input: what was captured is still delivered, and then the stream ends normally. */
  stop(): void;
}

export function isFeed(value: object): value is Feed {
  return 'stop' in value;
}

/** The `stop` method of a feed, or nothing, to spread into a stream that is made from it. */
export function stopOf(source: object): Partial<Pick<Feed, 'stop'>> {
  return isFeed(source) ? { stop: () => source.stop() } : {};
}

/** Wraps an input of the run, and shows each batch to a callback before its reader gets it. */
export function observed(
  stream: ItemStream,
  see: (items: ItemBatch | undefined) => void,
): ItemStream {
  const read = async (): Promise<ItemBatch | undefined> => {
    const items = await stream.read();
    see(items);
    return items;
  };
  const { isSequence, unbounded } = stream;
  return { isSequence, unbounded, read, close: () => stream.close(), ...stopOf(stream) };
}
