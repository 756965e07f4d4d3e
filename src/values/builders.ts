import { type DiskFile, Stored } from './disk.js';
import type { ItemStream } from './item-stream.js';
import { ItemBatch } from './item-batch.js';
import { type Content, Item, type Meta, toBuffer } from './item.js';
import type { SpoolFolder } from './spool-folder.js';
import { Spool } from './spool.js';
import { Sequence, type WholeValue } from './value.js';

/** Joins pieces into one content, on disk if they turn out to be large. */
export class ContentBuilder {
  private pieces: (string | Buffer)[] = [];
  private pendingSize = 0;
  private file: DiskFile | undefined;
  private fileSize = 0;

  constructor(private readonly folder: SpoolFolder) {}

  add(piece: string | Buffer): void {
    this.pieces.push(piece);
    this.pendingSize += piece.length + 64;
    if (this.pendingSize > this.folder.memoryLimit) this.spill();
  }

  finish(): Content {
    if (this.file === undefined) return this.takePending();
    return new Stored(this.spill(), 0, this.fileSize);
  }

  discard(): void {
    this.file?.release();
  }

  private spill(): DiskFile {
    this.file ??= this.folder.newFile();
    const bytes = toBuffer(this.takePending());
    this.folder.append(this.file, bytes);
    this.fileSize += bytes.length;
    return this.file;
  }

  private takePending(): string | Buffer {
    const pieces = this.pieces;
    [this.pieces, this.pendingSize] = [[], 0];
    return pieces.length <= 1 ? (pieces[0] ?? '') : Buffer.concat(pieces.map(toBuffer));
  }
}

/** Builds a whole value from a stream's batches, and takes over their items. */
export interface ValueBuilder {
  add(items: ItemBatch): void;
  finish(meta?: Meta): WholeValue;
  discard(): void;
}

export function valueBuilder(isSequence: boolean, folder: SpoolFolder): ValueBuilder {
  return isSequence ? new SequenceBuilder(folder) : new SingleBuilder(folder);
}

class SingleBuilder implements ValueBuilder {
  private readonly content: ContentBuilder;

  constructor(folder: SpoolFolder) {
    this.content = new ContentBuilder(folder);
  }

  add(pieces: ItemBatch): void {
    for (const piece of pieces) {
      if (piece.content instanceof Stored)
        for (const part of piece.pieces()) this.content.add(part);
      else this.content.add(piece.content);
      piece.release();
    }
  }

  finish(meta?: Meta): Item {
    return new Item(this.content.finish(), 0, undefined, meta);
  }

  discard(): void {
    this.content.discard();
  }
}

class SequenceBuilder implements ValueBuilder {
  private store: Item[] | Spool = [];
  private weight = 0;

  constructor(private readonly folder: SpoolFolder) {}

  add(items: ItemBatch): void {
    if (this.store instanceof Spool) return this.store.append(items);
    for (const item of items) this.store.push(item);
    this.weight += items.weight;
    if (this.weight <= this.folder.memoryLimit) return;
    const sofar = this.store;
    this.store = new Spool(this.folder);
    this.store.append(ItemBatch.of(sofar));
  }

  finish(): Sequence {
    if (this.store instanceof Spool) this.store.flush();
    return new Sequence(this.store);
  }

  discard(): void {
    new Sequence(this.store).release();
  }
}

/** Reads a stream to its end. */
export async function materialize(stream: ItemStream, folder: SpoolFolder): Promise<WholeValue> {
  const builder = valueBuilder(stream.isSequence, folder);
  try {
    for (let items; (items = await stream.read());) builder.add(items);
    return builder.finish(stream.meta);
  } catch (thrown) {
    builder.discard();
    throw thrown;
  }
}
