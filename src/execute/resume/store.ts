import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';

import { toFailure } from '../../events/failure.js';
import type { Scope } from '../../stream/scope.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import type { Outputs } from '../runtime.js';
import { readEntry, writeEntry } from './entry.js';
import { Quota } from './quota.js';

const FORMAT = 'v1';
/** A draft that nobody has written to for this long belongs to a run that was killed. */
const STALE_MS = 3_600_000;

/**
 * Finished results by key, a file each: `ROOT/v1/entries/KE/KEY`. A file gets its name by a
 * rename, and vouches for itself, so runs share the store with no lock and a kill harms nothing.
 */
export class ResultStore {
  private readonly entries: string;
  private readonly drafts: string;
  private readonly quota: Quota;

  constructor(
    readonly root: string,
    private readonly limit: number,
    private readonly folder: SpoolFolder,
  ) {
    this.entries = join(root, FORMAT, 'entries');
    this.drafts = join(root, FORMAT, 'drafts');
    this.quota = new Quota(this.entries, join(root, FORMAT, 'usage'), limit);
  }

  /** Fails before any work is done if nothing could be kept. */
  open(): void {
    try {
      fs.mkdirSync(this.drafts, { recursive: true, mode: 0o700 });
      fs.accessSync(this.drafts, fs.constants.W_OK);
      for (const name of fs.readdirSync(this.drafts)) {
        const draft = join(this.drafts, name);
        const changed = fs.statSync(draft, { throwIfNoEntry: false })?.mtimeMs ?? 0;
        if (Date.now() - changed > STALE_MS) fs.rmSync(draft, { force: true });
      }
    } catch (thrown) {
      throw this.unwritable(thrown);
    }
  }

  has(key: string): boolean {
    return fs.existsSync(this.pathOf(key));
  }

  async get(key: string, scope: Scope): Promise<Outputs | undefined> {
    return this.has(key) ? readEntry(this.pathOf(key), key, this.folder, scope) : undefined;
  }

  /** Marks it as recently used. */
  touch(key: string): void {
    try {
      fs.utimesSync(this.pathOf(key), new Date(), new Date());
    } catch {
      // Another run has just evicted it.
    }
  }

  /** Answers false if the result alone is larger than the store may be. */
  async put(key: string, outputs: Outputs, scope: Scope): Promise<boolean> {
    const draft = join(this.drafts, randomUUID());
    const path = this.pathOf(key);
    try {
      // Made every time, since the store may be cleared while a run goes on.
      fs.mkdirSync(this.drafts, { recursive: true, mode: 0o700 });
      const size = await writeEntry(draft, key, outputs, this.limit, scope);
      if (size === undefined) return false;
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.renameSync(draft, path);
      this.quota.add(size);
      return true;
    } catch (thrown) {
      const wasCleared = (thrown as NodeJS.ErrnoException).code === 'ENOENT';
      if (wasCleared) return true;
      throw this.unwritable(thrown);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }

  /** Notes a fact that needs no value, for `has` to find. */
  mark(key: string): void {
    try {
      fs.mkdirSync(dirname(this.pathOf(key)), { recursive: true, mode: 0o700 });
      fs.writeFileSync(this.pathOf(key), '', { mode: 0o600 });
      this.quota.add(1);
    } catch (thrown) {
      throw this.unwritable(thrown);
    }
  }

  close(): void {
    this.quota.settle();
  }

  private pathOf(key: string): string {
    return join(this.entries, key.slice(0, 2), key);
  }

  private unwritable(thrown: unknown): Error {
    const failure = toFailure(thrown, `cannot keep results in ${this.root}`);
    if (failure === thrown) return failure;
    const hint =
      'make room with `capdag cache clear --results`, or set CAPDAG_HOME to another folder';
    // No item is to blame, so no policy may pass over it.
    return failure.with({ class: 'resource', hint });
  }
}
