import { ItemBatch } from './item-batch.js';
import type { Meta } from './item.js';

/**
 * A value read once, front to back, as it comes: the items of a sequence, or the pieces of one
 * value.
 */
export interface ItemStream {
  readonly isSequence: boolean;
  /** Nobody has promised that it ends. Like `meta`, it is known once a `read` has answered. */
  readonly unbounded: boolean;
  readonly meta?: Meta | undefined;
  /** The next batch, never empty; `undefined` once the value is complete. */
  read(): Promise<ItemBatch | undefined>;
  /** Says that the rest is no longer wanted. A pending `read` then answers `undefined`. */
  close(): void;
  /** Turned off while the reader waits for another node: items then go to disk instead. */
  holdBack?(on: boolean): void;
}

/** A stream over batches that are ready whenever they are asked for. */
export function streamOver(
  batches: Iterator<ItemBatch>,
  isSequence: boolean,
  meta?: Meta,
): ItemStream {
  return {
    isSequence,
    unbounded: false,
    meta,
    read: () =>
      new Promise((resolve) => {
        const next = batches.next();
        resolve(next.done === true ? undefined : next.value);
      }),
    close: () => batches.return?.(),
  };
}

/** Hands over each batch, and releases it afterwards. */
export async function drain(
  stream: ItemStream,
  use?: (items: ItemBatch) => Promise<void> | void,
): Promise<void> {
  for (let items; (items = await stream.read());) {
    try {
      await use?.(items);
    } finally {
      items.release();
    }
  }
}

/** A small value in memory: a sequence's items, or the one value's bytes as the only element. */
export async function readWhole(stream: ItemStream): Promise<Buffer[]> {
  const parts: Buffer[] = [];
  await drain(stream, (items) => {
    for (const item of items) parts.push(item.bytes());
  });
  return stream.isSequence || parts.length === 1 ? parts : [Buffer.concat(parts)];
}
