import { appendFileSync, lstatSync, mkdtempSync, readdirSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

import { toFailure } from '../events/failure.js';
import { DiskFile } from './disk.js';
import { removeTree } from './remove-tree.js';

/** Removes folders if this process is killed. */
export interface FolderGuard {
  /** Returns a function that ends the guard. */
  removeIfKilled(path: string): () => void;
}

/** A process id means something only on its own host, and containers may share a TMPDIR. */
const prefix = (): string => `capdag-${encodeURIComponent(hostname())}-`;

/** One process's private folder of temporary files. It is made when the first is needed. */
export class SpoolFolder {
  private path: string | undefined;
  private unguard: (() => void) | undefined;
  private count = 0;

  constructor(
    private readonly guard?: FolderGuard,
    /** The most that one value or one queue keeps in memory. A map has hundreds under way. */
    readonly memoryLimit = 1 << 18,
    private readonly parent = resolve(tmpdir()),
  ) {}

  /** A path that nothing else uses. */
  newPath(): string {
    if (this.path === undefined) {
      try {
        this.path = mkdtempSync(join(this.parent, `${prefix()}${process.pid}-`));
      } catch (thrown) {
        throw noRoom(thrown, this.parent);
      }
      this.unguard = this.guard?.removeIfKilled(this.path);
    }
    return join(this.path, String(this.count++));
  }

  newFile(): DiskFile {
    return new DiskFile(this.newPath(), true);
  }

  append(file: DiskFile, bytes: Uint8Array): void {
    try {
      appendFileSync(file.path, bytes, { mode: 0o600 });
    } catch (thrown) {
      throw noRoom(thrown, this.parent);
    }
  }

  remove(): void {
    if (this.path !== undefined) removeTree(this.path);
    this.unguard?.();
    this.path = this.unguard = undefined;
  }

  /** Removes this user's folders whose process is gone. */
  sweep(): void {
    const start = prefix();
    for (const name of attempt(() => readdirSync(this.parent)) ?? []) {
      const pid = name.startsWith(start) && /^(\d+)-\w{6}$/.exec(name.slice(start.length))?.[1];
      if (!pid || isRunning(Number(pid))) continue;
      const path = join(this.parent, name);
      attempt(() => {
        if (lstatSync(path).uid === process.getuid?.()) removeTree(path);
      });
    }
  }
}

function noRoom(thrown: unknown, parent: string): Error {
  return toFailure(thrown, `cannot write a temporary file in ${parent}`).with({
    hint: 'make room there, or set TMPDIR to another folder',
  });
}

/** Another run may be sweeping too, and a failed sweep harms nothing. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (thrown) {
    return (thrown as NodeJS.ErrnoException).code === 'EPERM';
  }
}
