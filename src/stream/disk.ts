import {
  closeSync,
  fstatSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';

import { Failure, toFailure } from '../events/failure.js';

/** Above this, bytes on disk are left there and read a piece at a time. */
export const LARGE_VALUE = 1 << 20;
const PIECE_BYTES = 1 << 18;

/** What tells a file from one that has taken its name. */
export type Identity = readonly [inode: number, modifiedMs: number, bornMs: number];

/**
 * A file that values refer to. One that we made is deleted when its last holder lets go.
 * No descriptor is kept between reads, so any number of values fit under a low `ulimit -n`.
 */
export class DiskFile {
  private holders = 1;

  constructor(
    public path: string | Buffer,
    public temporary: boolean,
    /** As it was when it was first opened. */
    public identity?: Identity,
    /** For messages, if it is not the path. */
    private readonly name?: string,
  ) {}

  retain(): void {
    this.holders++;
  }

  release(): void {
    if (--this.holders === 0 && this.temporary) rmSync(this.path, { force: true });
  }

  read(offset: number, size: number): Buffer {
    const bytes = Buffer.allocUnsafe(size);
    return this.reading(() => {
      const descriptor = openSync(this.path, 'r');
      try {
        if (this.identity) this.requireSame(this.identity, fstatSync(descriptor));
        for (let filled = 0; filled < size;) {
          const count = readSync(descriptor, bytes, filled, size - filled, offset + filled);
          if (count === 0) throw this.trouble('became shorter while it was being read');
          filled += count;
        }
        return bytes;
      } finally {
        closeSync(descriptor);
      }
    });
  }

  /** Its bytes if they are few. Files under /proc give their size as 0, so those are just read. */
  open(): Buffer | Stored {
    return this.reading(() => {
      const stats = statSync(this.path);
      // Reading a FIFO or a device here could block the whole process for ever.
      if (!stats.isFile()) throw this.trouble('is not a regular file');
      const { size } = stats;
      // Where no time of birth is kept, Node may give that of the last change.
      const bornMs = stats.birthtimeMs === stats.ctimeMs ? 0 : stats.birthtimeMs;
      this.identity ??= [stats.ino, stats.mtimeMs, bornMs];
      return size <= PIECE_BYTES ? readFileSync(this.path) : new Stored(this, 0, size);
    });
  }

  /** One that grows has a new time, and some file systems give one that is unchanged a new number. */
  private requireSame([inode, modifiedMs, bornMs]: Identity, now: Stats): void {
    const isAnother = now.ino !== inode || (bornMs > 0 && now.birthtimeMs !== bornMs);
    if (isAnother && now.mtimeMs !== modifiedMs)
      throw this.trouble('was replaced while it was being read');
  }

  private reading<T>(action: () => T): T {
    try {
      return action();
    } catch (thrown) {
      throw toFailure(thrown, `cannot read ${this.name ?? this.path.toString()}`);
    }
  }

  private trouble(what: string): Failure {
    const message = `${this.name ?? this.path.toString()} ${what}`;
    return new Failure({ kind: 'IoError', class: 'environment', message });
  }
}

/** Bytes on disk. With no size it is a whole file, not looked at until its turn comes. */
export class Stored {
  constructor(
    readonly file: DiskFile,
    readonly offset = 0,
    readonly size?: number,
  ) {}

  static at(path: string | Buffer): Stored {
    return new Stored(new DiskFile(path, false));
  }

  /** Fixes the size, so that the pieces add up to it even if the file grows meanwhile. */
  open(): { readonly size: number; readonly pieces: Iterable<Buffer> } {
    if (this.size !== undefined) return { size: this.size, pieces: this.pieces(this.size) };
    const opened = this.file.open();
    return opened instanceof Stored ? opened.open() : { size: opened.length, pieces: [opened] };
  }

  private *pieces(size: number): Generator<Buffer> {
    for (let at = 0; at < size; at += PIECE_BYTES) {
      yield this.file.read(this.offset + at, Math.min(PIECE_BYTES, size - at));
    }
  }
}
