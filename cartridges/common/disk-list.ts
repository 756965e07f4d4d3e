import { appendFileSync, closeSync, openSync, readSync, rmSync } from 'node:fs';

import { type Call, decodeUtf8, encodeUtf8 } from 'capdag/sdk';

import { noRoom } from './no-room.js';

const BLOCK_WEIGHT = 1 << 16;

/**
 * Blocks of bytes on disk, written once and read once. It holds no descriptor between blocks, and
 * needs no file until it has a block to write.
 */
export class DiskBlocks {
  private path: string | undefined;
  private readonly sizes: number[] = [];

  constructor(private readonly call: Call) {}

  add(bytes: Buffer): void {
    this.path ??= this.call.scratch();
    try {
      appendFileSync(this.path, bytes);
    } catch (thrown) {
      throw noRoom(thrown);
    }
    this.sizes.push(bytes.length);
  }

  *blocks(): Generator<Buffer, void> {
    if (this.path === undefined) return;
    let offset = 0;
    for (const size of this.sizes) {
      yield read(this.path, offset, size);
      offset += size;
    }
    rmSync(this.path);
  }
}

/** A list that is kept in such blocks, but for its last entries. They must survive JSON. */
export class DiskList<Entry> {
  private readonly disk: DiskBlocks;
  private block: Entry[] = [];
  private weight = 0;

  constructor(call: Call) {
    this.disk = new DiskBlocks(call);
  }

  /** `weight` is roughly its size in bytes. */
  add(entry: Entry, weight: number): void {
    this.block.push(entry);
    this.weight += weight;
    if (this.weight < BLOCK_WEIGHT) return;
    this.disk.add(encodeUtf8(JSON.stringify(this.block)));
    [this.block, this.weight] = [[], 0];
  }

  *blocks(): Generator<Entry[], void> {
    for (const bytes of this.disk.blocks()) yield JSON.parse(decodeUtf8(bytes)!) as Entry[];
    if (this.block.length > 0) yield this.block;
  }
}

function read(path: string, offset: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  const descriptor = openSync(path, 'r');
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, size, offset));
  } finally {
    closeSync(descriptor);
  }
}
