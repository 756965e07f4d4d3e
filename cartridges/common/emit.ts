import { type Call, type Item, ItemBatch } from 'capdag/sdk';

import type { RecordBlock } from './record-block.js';

/** Fewer records than this cost less as text, among others, than as a batch of their own. */
export const MIN_BLOCK_LENGTH = 16;

/** Emits what one piece of input gave, which is bounded. Await it to keep to the reader's pace. */
export function emitAll(call: Call, values: readonly unknown[]): Promise<void> | undefined {
  let pause: Promise<void> | undefined;
  for (const value of values) pause = call.emit(value);
  return pause;
}

/** Emits any number of values, no faster than they are read. */
export async function emitPaced<Value>(
  call: Call,
  values: Iterable<Value>,
  convert: (value: Value) => unknown = (value) => value,
): Promise<void> {
  for (const value of values) {
    const pause = call.emit(convert(value));
    if (pause === undefined) continue;
    await pause;
    call.signal.throwIfAborted();
  }
}

/**
 * Emits the records that one piece of input gave, as blocks or as JSON. If `parts` throws, those
 * before are still given. Await it to keep to the reader's pace.
 */
export function emitRecords(
  call: Call,
  parts: Iterable<RecordBlock | string>,
  source?: Item['source'],
): Promise<void> | undefined {
  let pause: Promise<void> | undefined;
  let texts: string[] = [];
  const emit = (batch: ItemBatch): void => {
    if (batch.length > 0) pause = call.emit(source ? batch.withSource(source) : batch);
  };
  try {
    for (const part of parts) {
      if (typeof part === 'string') texts.push(part);
      else if (part.length < MIN_BLOCK_LENGTH) texts.push(...part.texts());
      else {
        emit(ItemBatch.ofTexts(texts));
        emit(ItemBatch.ofBlock(part));
        texts = [];
      }
    }
  } finally {
    emit(ItemBatch.ofTexts(texts));
  }
  return pause;
}
