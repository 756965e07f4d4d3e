import { ItemBatch, type Payload } from '../values/item-batch.js';
import { Item, type Meta } from '../values/item.js';
import { PACKING_BYTES } from '../values/packed-items.js';
import { protocolError } from './frame.js';

/*
 * A packed chunk has no room for the meta of each item. Small files have only their names, so
 * those go in the chunk's own meta, and many files share one frame.
 */

const SEPARATOR = '/';

export interface NamedPayload extends Payload {
  readonly meta?: Meta;
}

/** The same parts, with neighbouring items that have only a file name packed together. */
export function* packingNamed(
  parts: Iterable<Payload | Item>,
  maxBytes: number,
): Generator<NamedPayload | Item> {
  let [items, names, bytes] = [[] as Item[], [] as string[], 0];
  function take(): NamedPayload {
    const taken = {
      ...ItemBatch.of(items).asPayload(),
      meta: { filenames: names.join(SEPARATOR) },
    };
    [items, names, bytes] = [[], [], 0];
    return taken;
  }
  for (const part of parts) {
    const name = part instanceof Item && part.inMemory ? onlyName(part.meta) : undefined;
    const size = name === undefined ? Infinity : sizeWithName(part as Item, name);
    if (items.length > 0 && bytes + size > maxBytes) yield take();
    if (size > maxBytes) yield part;
    else {
      items.push(part as Item);
      names.push(name!);
      bytes += size;
    }
  }
  if (items.length > 0) yield take();
}

/** An upper bound, since a character may take three bytes. */
function sizeWithName({ content, roughSize }: Item, name: string): number {
  return (typeof content === 'string' ? 3 : 1) * roughSize + PACKING_BYTES + 3 * (name.length + 1);
}

function onlyName(meta: Meta | undefined): string | undefined {
  const name = meta?.filename;
  const isAlone = typeof name === 'string' && Reflect.ownKeys(meta!).length === 1;
  return isAlone && !name.includes(SEPARATOR) ? name : undefined;
}

/** The items of a packed chunk, with the names in its meta if it has any. */
export function withNames(batch: ItemBatch, meta: Meta | undefined): ItemBatch {
  if (typeof meta?.filenames !== 'string') return batch;
  const names = meta.filenames.split(SEPARATOR);
  if (names.length !== batch.length) throw protocolError('a packed chunk misnames its items');
  const named = (filename: string, at: number): Item =>
    new Item(batch.at(at)!.content, batch.placeAt(at), undefined, { filename });
  return ItemBatch.of(names.map(named));
}
