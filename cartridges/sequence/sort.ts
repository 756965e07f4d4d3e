import { cap, type Item, ItemBatch } from 'capdag/sdk';

import { isNumber } from '../common/decimal.js';
import { emitPaced } from '../common/emit.js';
import { Field } from '../common/field.js';
import { isLocalNumber } from '../common/local-number.js';
import { withPaths } from '../common/paths.js';
import { recordsIn } from '../common/read-records.js';
import type { RecordColumn } from '../common/record.js';
import { beginEntry, Bytes, endEntry, entryLength, itemLength, sourceLength } from './entries.js';
import { ExternalSort, type SortedRun } from './external-sort.js';
import { addNumberKey } from './number-key.js';

/** A key's first byte. Records with nothing in the field come last in either direction. */
const [BLANK_IF_DESCENDING, NUMBER, TEXT, BLANK] = [0, 1, 2, 3];
/** Whether each byte may be part of a number, or of the blanks around one. */
const IN_NUMBER = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(/[\s\d.eE+-]/.test(String.fromCharCode(byte))),
);
const BATCH_BYTES = 56 * 1024;
const MAX_KNOWN_SOURCES = 10_000;
const LF = 10;

export const sort = cap<Item, { by?: string; descending: boolean }>({
  description: 'Sorts text, or records by a field: numbers numerically, and equal items in order.',
  in: { type: 'bytes', as: 'item', sequence: true, streaming: true },
  out: { type: 'same', sequence: true },
  args: {
    by: { description: 'The field to sort records by.' },
    descending: { default: false, description: 'Put the greatest first.' },
  },
  start({ by, descending }, call) {
    const field = by === undefined ? undefined : new Field(by);
    const sorter = new ExternalSort(descending ? -1 : 1, call);
    const blank = descending ? BLANK_IF_DESCENDING : BLANK;
    async function add(batch: ItemBatch): Promise<void> {
      const writer = new EntryWriter(sorter.bytes, batch);
      if (field === undefined) {
        while (writer.addWholeItems(sorter)) await sorter.spill();
        return;
      }
      for (const records of recordsIn(batch, [field])) {
        const column = field.columnIn(records);
        for (let row = 0; row < records.length; row++) {
          writer.addRecord(field, column, row, blank);
          if (sorter.isFull) await sorter.spill();
        }
      }
    }
    return withPaths(field ? [field] : [], call, {
      async items(batch) {
        // Items on disk may be large, and are read one at a time.
        if (batch.inMemory) await add(batch);
        else for (const item of batch) await add(ItemBatch.of([item]));
      },
      end() {
        field?.checkFound();
        return emitPaced(call, batchesOf(sorter.sorted()));
      },
    });
  },
});

/** Makes an entry of each item of one batch in turn, with a key whose bytes give its place. */
class EntryWriter {
  private readonly items: Bytes;
  private readonly starts: Uint32Array;
  private readonly source: Bytes;
  private next = 0;

  constructor(
    private readonly bytes: Bytes,
    batch: ItemBatch,
  ) {
    const { body, starts } = batch.asBytes();
    [this.items, this.starts] = [new Bytes(body), starts];
    this.source = new Bytes(Buffer.from(JSON.stringify(batch.sourceAt(0)) ?? ''));
  }

  /** Returns whether the sorter is full, which is where it stops. */
  addWholeItems(sorter: ExternalSort): boolean {
    const {
      bytes,
      starts,
      items: { buffer },
    } = this;
    while (this.next < starts.length - 1 && !sorter.isFull) {
      const start = starts[this.next]! - starts[0]!;
      const end = starts[this.next + 1]! - starts[0]! - 1;
      let at = start;
      while (at < end && IN_NUMBER[buffer[at]!] === 1) at++;
      const text = at === end ? buffer.toString('latin1', start, end) : undefined;
      const entry = beginEntry(bytes);
      if (text !== undefined && isNumber(text)) this.finish(entry, this.addKey(NUMBER, text));
      else this.finish(entry, this.addKey(TEXT) + end - start);
    }
    return sorter.isFull;
  }

  addRecord(field: Field, column: RecordColumn | undefined, row: number, blank: number): void {
    const cell = column?.cell(row) ?? '';
    const trimmed = cell.trim();
    const kind = trimmed === '' ? blank : isNumber(trimmed) ? NUMBER : TEXT;
    // `numberIn` throws for these: as text, 10,5 would come before 9,5.
    if (column?.isAmbiguous(row) || (kind === TEXT && isLocalNumber(cell)))
      field.numberIn(column!, row);
    this.finish(beginEntry(this.bytes), this.addKey(kind, cell));
  }

  /** Returns its length. */
  private addKey(kind: number, text?: string): number {
    const { bytes } = this;
    const start = bytes.end;
    bytes.addByte(kind);
    if (kind === NUMBER) addNumberKey(bytes, text!);
    else if (kind === TEXT && text !== undefined) bytes.addText(text);
    return bytes.end - start;
  }

  private finish(entry: number, keyLength: number): void {
    const { bytes, starts, source } = this;
    const start = starts[this.next]!;
    const length = starts[++this.next]! - start - 1;
    bytes.add(this.items, start - starts[0]!, length);
    if (source.end > 0) bytes.add(source, 0, source.end);
    endEntry(bytes, entry, keyLength, length, source.end);
  }
}

/** The items of sorted entries. */
function* batchesOf(run: SortedRun): Generator<ItemBatch> {
  const sourceOf = sourceReader();
  for (let batch; (batch = nextBatch(run, sourceOf));) yield batch;
}

function nextBatch(
  run: SortedRun,
  sourceOf: (json: string) => Item['source'],
): ItemBatch | undefined {
  const body = Bytes.withRoom(1024);
  const starts = [0];
  let sources: Item['source'][] | undefined;
  while (body.end + 4 * starts.length < BATCH_BYTES && run.advance()) {
    const { bytes, entry } = run;
    const end = entry + entryLength(bytes, entry);
    const itemEnd = end - sourceLength(bytes, entry);
    const length = itemLength(bytes, entry);
    body.add(bytes, itemEnd - length, length);
    body.addByte(LF);
    if (itemEnd < end)
      (sources ??= [])[starts.length - 1] = sourceOf(bytes.buffer.toString('utf8', itemEnd, end));
    starts.push(body.end);
  }
  if (starts.length === 1) return undefined;
  const batch = ItemBatch.ofBytes({ body: body.used, starts: new Uint32Array(starts) });
  return sources ? batch.placed(0, sources) : batch;
}

/** Items of one source get the same object, so that they can travel together. */
function sourceReader(): (json: string) => Item['source'] {
  const known = new Map<string, Item['source']>();
  return (json) => {
    if (known.size > MAX_KNOWN_SOURCES) known.clear();
    if (!known.has(json)) known.set(json, JSON.parse(json) as Item['source']);
    return known.get(json);
  };
}
