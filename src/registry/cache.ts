import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { cacheFolder } from '../io/home.js';
import { type Address, sha256Of } from './address.js';
import { writeWhole } from './files.js';

const FORMAT = 'v1';

/** Copies of what was fetched from one address. Nothing is kept of what is a file already. */
export class Cache {
  private readonly folder: string | undefined;

  constructor({ isFile, slug, name }: Address) {
    const own = `${slug}-${sha256Of(name).slice(0, 12)}`;
    this.folder = isFile ? undefined : join(cacheFolder(), FORMAT, own);
  }

  has(path: string): boolean {
    return this.folder !== undefined && existsSync(join(this.folder, path));
  }

  /** Nothing if it is not there, or not as it was written, or if `read` refuses it. */
  get<T>(path: string, read: (bytes: Buffer) => T): T | undefined {
    if (this.folder === undefined) return undefined;
    try {
      const entry = readFileSync(join(this.folder, path));
      const bytes = entry.subarray(65);
      return entry.toString('latin1', 0, 64) === sha256Of(bytes) ? read(bytes) : undefined;
    } catch {
      return undefined;
    }
  }

  put(path: string, bytes: Buffer): void {
    if (this.folder === undefined) return;
    try {
      const digest = Buffer.from(`${sha256Of(bytes)}\n`);
      writeWhole(join(this.folder, path), Buffer.concat([digest, bytes]), { flush: false });
    } catch {
      // A cache that cannot be written costs only the next request.
    }
  }
}
