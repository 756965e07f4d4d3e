import { Column } from '../values/column.js';
import { Stored } from '../values/disk.js';
import { Item, toBuffer } from '../values/item.js';
import { SpoolFolder } from '../values/spool-folder.js';
import { Spool } from '../values/spool.js';
import { Sequence, type WholeValue } from '../values/value.js';

/** Lighter values stay in memory, since a whole batch of them is only a few MB. */
const HEAVY = 1024;

/** Moves the heavy values of a column to disk. It takes the column over, even if it throws. */
export function spillToDisk(column: Column, folder: SpoolFolder): Column {
  if (column.weight < column.length * HEAVY) return column;
  const values = [...column.values];
  const file = folder.newFile();
  let size = 0;
  try {
    values.forEach((value, at) => {
      if (value === undefined || value.weight < HEAVY) return;
      if (value instanceof Sequence) values[at] = spooled(value, folder);
      else if (!(value.content instanceof Stored)) {
        const bytes = toBuffer(value.content);
        folder.append(file, bytes);
        values[at] = new Item(
          new Stored(file, size, bytes.length),
          0,
          undefined,
          value.meta,
        ).retain();
        size += bytes.length;
      }
    });
    return Column.of(values);
  } catch (thrown) {
    Column.of(values).release();
    throw thrown;
  } finally {
    file.release();
  }
}

function spooled(sequence: Sequence, folder: SpoolFolder): WholeValue {
  if (sequence.store instanceof Spool) return sequence;
  const spool = new Spool(folder);
  try {
    for (const items of sequence.batches()) spool.append(items);
    spool.flush();
  } catch (thrown) {
    spool.release();
    throw thrown;
  }
  sequence.release();
  return new Sequence(spool);
}
