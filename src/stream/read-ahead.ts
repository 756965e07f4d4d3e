import { toFailure } from '../events/failure.js';
import { Channel } from './channel.js';
import type { Flow } from './flow.js';
import type { SpoolFolder } from './spool-folder.js';
import { ignore } from './waiting.js';

/**
 * The rest of a flow, taken as fast as it comes until the channel is told to hold it back.
 * Closing the channel leaves the flow to its owner.
 */
export function readAhead(flow: Flow, folder: SpoolFolder): Channel {
  const channel = new Channel(flow.isSequence, folder, ignore);
  const pump = async (): Promise<void> => {
    for (let items; channel.wanted && (items = await flow.read()); await channel.room()) {
      channel.push(items);
    }
  };
  pump().then(
    () => channel.end(),
    (thrown) => channel.end(toFailure(thrown)),
  );
  return channel;
}
