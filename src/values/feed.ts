import type { ItemStream } from './item-stream.js';
import { ItemBatch } from './item-batch.js';

/** A stream from the world outside. */
export interface Feed extends ItemStream {
  /** Closes the tap: what was captured is still delivered, and then the stream ends normally. */
  stop(): void;
}

export function isFeed(value: object): value is Feed {
  return 'stop' in value;
}

/** For a stream that is made from this one, and is a feed if it is. */
export function stopOf(source: object): Partial<Pick<Feed, 'stop'>> {
  return isFeed(source) ? { stop: () => source.stop() } : {};
}

/** For one of a run's inputs, which have no meta: it shows each read before its reader has it. */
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
