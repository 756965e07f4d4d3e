import { appendFileSync, closeSync, openSync, readSync, rmSync } from 'node:fs';

import type { Call } from 'capdag/sdk';

import { noRoom } from './no-room.js';

const BLOCK_WEIGHT = 1 << 16;

/**
 * A list on disk, written once and read once, a block at a time. Its entries must survive JSON.
 * It holds no descriptor between blocks, and needs no file until it has a block to write.
 */
export class DiskList<Entry> {
  private path: string | undefined;
  private readonly sizes: number[] = [];
  private block: Entry[] = [];
  private weight = 0;

  constructor(private readonly call: Call) {}

  /** `weight` is roughly its size in bytes. Returns whether a block was written. */
  add(entry: Entry, weight: number): boolean {
    this.block.push(entry);
    this.weight += weight;
    if (this.weight < BLOCK_WEIGHT) return false;
    this.flush();
    return true;
  }

  /** Writes the pending entries. Their strings may be slices that keep far more memory alive. */
  flush(): void {
    const bytes = Buffer.from(JSON.stringify(this.block));
    this.path ??= this.call.scratch();
    try {
      appendFileSync(this.path, bytes);
    } catch (thrown) {
      throw noRoom(thrown);
    }
    this.sizes.push(bytes.length);
    [this.block, this.weight] = [[], 0];
  }

  *blocks(): Generator<Entry[], void> {
    if (this.path !== undefined) {
      let offset = 0;
      for (const size of this.sizes) {
        yield JSON.parse(read(this.path, offset, size)) as Entry[];
        offset += size;
      }
      rmSync(this.path);
    }
    if (this.block.length > 0) yield this.block;
  }
}

function read(path: string, offset: number, size: number): string {
  const bytes = Buffer.allocUnsafe(size);
  const descriptor = openSync(path, 'r');
  try {
    return bytes.toString('utf8', 0, readSync(descriptor, bytes, 0, size, offset));
  } finally {
    closeSync(descriptor);
  }
}
