import type { Flow } from './flow.js';
import { ItemBatch } from './item-batch.js';

/** A flow from the world outside. */
export interface Feed extends Flow {
  /** Closes the tap: what was captured is still delivered, and then the flow ends normally. */
  stop(): void;
}

export function isFeed(value: object): value is Feed {
  return 'stop' in value;
}

/** For a flow that is made from this one, and is a feed if it is. */
export function stopOf(source: object): Partial<Pick<Feed, 'stop'>> {
  return isFeed(source) ? { stop: () => source.stop() } : {};
}

/** For one of a run's inputs, which have no meta: it shows each read before its reader has it. */
export function observed(flow: Flow, see: (items: ItemBatch | undefined) => void): Flow {
  const read = async (): Promise<ItemBatch | undefined> => {
    const items = await flow.read();
    see(items);
    return items;
  };
  const { isSequence, unbounded } = flow;
  return { isSequence, unbounded, read, close: () => flow.close(), ...stopOf(flow) };
}
