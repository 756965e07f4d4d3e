import { type Flow, nextLoad } from './flow.js';
import type { Item } from './item.js';
import { itemsOf, type Load } from './load.js';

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
export function observed(flow: Flow, see: (load: Load | undefined) => void): Flow {
  const readLoad = async (): Promise<Load | undefined> => {
    const load = await nextLoad(flow);
    see(load);
    return load;
  };
  const read = (): Promise<Item[] | undefined> => readLoad().then(itemsOf);
  const { isSequence, unbounded } = flow;
  return { isSequence, unbounded, read, readLoad, close: () => flow.close(), ...stopOf(flow) };
}
