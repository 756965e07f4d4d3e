import { ItemBatch, type Payload } from '../values/item-batch.js';
import { Item, type Meta } from '../values/item.js';
import { Packer } from '../values/packed-items.js';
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
  // The other half is for the names.
  const packer = new Packer(maxBytes / 2);
  let [names, nameBytes] = [[] as string[], 0];
  function add(item: Item): boolean {
    const name = onlyName(item.meta);
    if (name === undefined) return false;
    const bytes = nameBytes + 3 * name.length + 1;
    if (bytes > maxBytes / 2 || !packer.add(new Item(item.content))) return false;
    names.push(name);
    nameBytes = bytes;
    return true;
  }
  function take(): NamedPayload[] {
    const [packed, meta] = [packer.take(), { filenames: names.join(SEPARATOR) }];
    [names, nameBytes] = [[], 0];
    return packed ? [{ payload: packed.payload, count: packed.length, meta }] : [];
  }
  for (const part of parts) {
    if (part instanceof Item && add(part)) continue;
    yield* take();
    if (!(part instanceof Item && add(part))) yield part;
  }
  yield* take();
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
