import { type ItemBatch, textOf } from 'capdag/sdk';

import type { Field } from './field.js';
import type { JsonRow } from './json-row.js';
import { RecordBlock } from './record-block.js';
import { JsonRecord, type Records } from './record.js';
import { learnShape, type RecordShape, shapedRecordAt } from './shapes.js';

/** Rows are made this many at a time, so that they die in V8's young generation. */
const MAX_RUN = 512;

/**
 * The items of a batch, in stretches that have the same names. An item that is no record throws in
 * its turn. Where one of `fields` may be a path, each record comes alone, since any may lack it.
 */
export function* recordsIn(
  batch: ItemBatch,
  fields: readonly Field[],
): Generator<Records, void, void> {
  if (fields.some(({ mayBePath }) => mayBePath)) {
    for (const content of batch.contents()) yield new JsonRecord(textOf(content));
    return;
  }
  if (batch.block instanceof RecordBlock) {
    yield batch.block;
    return;
  }
  const contents = batch.contents();
  for (let at = 0; at < contents.length;) {
    const text = textOf(contents[at]!);
    const first = shapedRecordAt(text, 0);
    const rows = first?.row.end === text.length ? [first.row] : undefined;
    if (rows) addFollowing(rows, first!.shape, contents, at + 1);
    yield rows ? new RecordBlock(first!.shape.layout, rows) : parsed(text);
    at += rows?.length ?? 1;
  }
}

/** One record. It throws if the text is none. */
export function recordOf(text: string): Records {
  const shaped = shapedRecordAt(text, 0);
  return shaped?.row.end === text.length
    ? new RecordBlock(shaped.shape.layout, [shaped.row])
    : parsed(text);
}

function addFollowing(
  rows: JsonRow[],
  shape: RecordShape,
  contents: readonly unknown[],
  from: number,
): void {
  for (let at = from; at < contents.length && rows.length < MAX_RUN; at++) {
    const text = contents[at];
    if (typeof text !== 'string') return;
    const row = shape.rowAt(text, 0);
    if (row?.end !== text.length) return;
    rows.push(row);
  }
}

function parsed(text: string): JsonRecord {
  const record = new JsonRecord(text);
  learnShape(record.text);
  return record;
}
