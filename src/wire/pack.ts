import { Item } from '../stream/item.js';
import type { Load } from '../stream/load.js';
import { openIfSmall, Pack, PACKING_BYTES } from '../stream/pack.js';
import { protocolError } from './frame.js';

/** As a count of packed items: the payload is a piece of a value, with no head to copy it behind. */
export const BARE = 0;

/** What a packed chunk has brought. */
export function unpack(payload: Buffer, count: number, firstPlace = 0): Load {
  if (count === BARE) return [new Item(payload, firstPlace)];
  if (payload.length < count * PACKING_BYTES) {
    throw protocolError('a packed chunk is shorter than its table');
  }
  const pack = new Pack(payload, count, firstPlace);
  if (!pack.isSound) throw protocolError('the sizes in a packed chunk do not add up');
  return openIfSmall(pack);
}
