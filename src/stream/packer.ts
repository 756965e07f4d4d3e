import { Stored } from './disk.js';
import type { Item } from './item.js';
import { Pack, PACKING_BYTES } from './pack.js';

/** With its frame this fits one read from a pipe, which spares the reader a copy. */
export const PACK_BYTES = 60 * 1024;

/** Gathers short items into one pack after another. */
export class Packer {
  private contents: (string | Buffer)[] = [];
  private size = 0;

  /** `limit` is in characters, of which each may take three bytes. */
  constructor(private readonly limit = PACK_BYTES) {}

  /** Answers false if the pack has no room for the item, or no pack can hold it. */
  add({ content, meta }: Item): boolean {
    if (meta !== undefined || content instanceof Stored) return false;
    const { length } = content;
    if (length * 3 >= this.limit || this.size + length > this.limit) return false;
    this.contents.push(content);
    this.size += length + PACKING_BYTES;
    return true;
  }

  /** Those that have been added since the last time, if any. */
  take(): Pack | undefined {
    const { contents } = this;
    if (contents.length === 0) return undefined;
    [this.contents, this.size] = [[], 0];
    return Pack.of(contents);
  }
}
