import { firstItems, MAX_SAMPLE_BYTES, MAX_WHOLE_BYTES } from '../../assist/sample.js';
import type { InputValue } from '../../execute/options.js';
import { type BoundInput, onlyFile } from '../../io/inputs/input.js';
import { counted } from '../../report/format.js';
import type { ItemStream } from '../../values/item-stream.js';
import { Item, releaseAll } from '../../values/item.js';
import { Sequence, streamOf, type Value } from '../../values/value.js';

/**
 * The first items of an input: its files, its lines, or the start of its one file. The files keep
 * their own paths, so that steps find what lies beside them.
 */
export async function sampleOf(
  input: BoundInput,
  value: InputValue,
  count: number,
  note: (text: string) => void,
): Promise<InputValue> {
  const cut = (item: Item, path: string, keptBytes: number): Item => {
    const start = startOf(item);
    const bytes = start.length > keptBytes ? firstItems(path, start, count) : start;
    if (bytes.length === start.length) return item;
    note(`${path} was cut after ${counted(count, 'item')}`);
    return new Item(bytes, item.place, item.source, item.meta);
  };
  if (value instanceof Item) return cut(value, onlyFile(input)!.path, 0);

  const items = await firstOf(streamOf(value as Value), count + 1);
  if (items.length > count)
    note(`${input.name} was cut after ${counted(count, input.lines ? 'line' : 'file')}`);
  releaseAll(items.splice(count));
  if (input.lines) return streamOf(new Sequence(items));
  return new Sequence(items.map((item) => cut(item, item.source!.path, MAX_WHOLE_BYTES)));
}

function startOf(item: Item): Buffer {
  const pieces: Buffer[] = [];
  let size = 0;
  for (const piece of item.pieces()) {
    pieces.push(piece);
    if ((size += piece.length) > MAX_SAMPLE_BYTES) break;
  }
  return Buffer.concat(pieces);
}

async function firstOf(stream: ItemStream, count: number): Promise<Item[]> {
  let items: Item[] = [];
  for (let batch; items.length < count && (batch = await stream.read());)
    items = items.concat(batch.items);
  stream.close();
  return items;
}
