import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { cacheFolder } from '../io/home.js';
import { type RegistryAddress } from './address.js';
import { sha256Of } from './hashes.js';
import { writeAtomically } from '../io/write-atomically.js';

const FORMAT = 'v1';
/** An entry is a line with a SHA-256 in hex, and then the bytes. */
const DIGEST_LENGTH = 64;

/** Copies of what was fetched from one address. Nothing is cached for a `file:` address. */
export class Cache {
  private readonly folder: string | undefined;

  constructor({ isFile, slug, name }: RegistryAddress) {
    const own = `${slug}-${sha256Of(name).slice(0, 12)}`;
    this.folder = isFile ? undefined : join(cacheFolder(), FORMAT, own);
  }

  has(path: string): boolean {
    return this.folder !== undefined && existsSync(join(this.folder, path));
  }

  /** Undefined if the entry is missing or damaged, or if `read` throws. */
  get<T>(path: string, read: (bytes: Buffer) => T): T | undefined {
    if (this.folder === undefined) return undefined;
    try {
      const entry = readFileSync(join(this.folder, path));
      const digest = entry.toString('latin1', 0, DIGEST_LENGTH);
      const bytes = entry.subarray(DIGEST_LENGTH + 1);
      return digest === sha256Of(bytes) ? read(bytes) : undefined;
    } catch {
      return undefined;
    }
  }

  put(path: string, bytes: Buffer): void {
    if (this.folder === undefined) return;
    try {
      const digest = Buffer.from(`${sha256Of(bytes)}\n`);
      writeAtomically(join(this.folder, path), Buffer.concat([digest, bytes]), { flush: false });
    } catch {
      // A cache that cannot be written costs only the next request.
    }
  }
}
