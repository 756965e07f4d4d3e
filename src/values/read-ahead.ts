import { toFailure } from '../events/failure.js';
import { Channel } from './channel.js';
import type { ItemStream } from './item-stream.js';
import type { SpoolFolder } from './spool-folder.js';
import { ignore } from '../async/waiting.js';

/**
 * The rest of a stream, taken as fast as it comes until the channel is told to hold it back.
 * Closing the channel leaves the stream to its owner.
 */
export function readAhead(stream: ItemStream, folder: SpoolFolder): Channel {
  const channel = new Channel(stream.isSequence, folder, ignore);
  const pump = async (): Promise<void> => {
    for (let items; channel.wanted && (items = await stream.read()); await channel.room()) {
      channel.push(items);
    }
  };
  pump().then(
    () => channel.end(),
    (thrown) => channel.end(toFailure(thrown)),
  );
  return channel;
}
