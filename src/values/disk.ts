import {
  closeSync,
  constants,
  fstatSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
} from 'node:fs';

import { Failure, toFailure } from '../events/failure.js';

/** Above this, bytes on disk are left there and read a piece at a time. */
export const LARGE_VALUE = 1 << 20;
const PIECE_BYTES = 1 << 18;
const MAX_READ_AGAIN = 1 << 12;
const LF = 10;
/** Up to this size, a request of its own would cost more than a file's bytes do. */
const SMALL_FILE_BYTES = 1 << 16;

const [SAMPLES, SAMPLE_BYTES] = [17, 512];
/**
 * An append changes a file's time a moment before its size, so a mismatch is looked at again after
 * this long.
 */
const APPEND_MS = 25;

/** How a file stood when it was first opened. */
export interface Identity {
  readonly inode: number;
  readonly size: number;
  readonly modifiedMs: number;
  readonly bornMs: number;
  /** A checksum of samples from its start to its end. */
  readonly sampled: number;
}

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
        for (let filled = 0; filled < size;) {
          const count = readSync(descriptor, bytes, filled, size - filled, offset + filled);
          if (count === 0) throw this.trouble('became shorter while it was being read');
          filled += count;
        }
        if (this.identity) this.requireSame(this.identity, descriptor);
        return bytes;
      } finally {
        closeSync(descriptor);
      }
    });
  }

  /**
   * The file's bytes if it is small. Files under /proc give their size as 0, so those are just
   * read.
   */
  open(): Buffer | Stored {
    return this.reading(() => {
      const stats = statSync(this.path);
      // Reading a FIFO or a device here could block the whole process for ever.
      if (!stats.isFile()) throw this.trouble('is not a regular file');
      if (stats.size <= PIECE_BYTES && !this.identity) return readFileSync(this.path);
      this.identity ??= identityOf(this.path);
      return new Stored(this, 0, this.identity.size);
    });
  }

  /** Its bytes if it still has this size, which takes half the system calls of `open`. */
  readIfSized(size: number): Buffer | undefined {
    const bytes = Buffer.allocUnsafe(size + 1);
    return this.reading(() => {
      // It may have become a FIFO, which would block.
      const descriptor = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
      try {
        const count = readSync(descriptor, bytes, 0, size + 1, 0);
        return count === size ? bytes.subarray(0, size) : undefined;
      } catch {
        // `open` gives a better error.
        return undefined;
      } finally {
        closeSync(descriptor);
      }
    });
  }

  /** A file may grow while it is read, as a log does. Any other change would give a mixture of two. */
  private requireSame(was: Identity, descriptor: number): void {
    const now = fstatSync(descriptor);
    if (now.mtimeMs === was.modifiedMs && now.size === was.size) return;
    if (now.ino !== was.inode || (was.bornMs > 0 && now.birthtimeMs !== was.bornMs)) {
      throw this.trouble('was replaced while it was being read');
    }
    if (now.size === was.size)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, APPEND_MS);
    const hasGrown = fstatSync(descriptor).size > was.size;
    if (!hasGrown || sample(descriptor, was.size) !== was.sampled) {
      throw this.trouble('was changed while it was being read');
    }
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

function identityOf(path: string | Buffer): Identity {
  const descriptor = openSync(path, 'r');
  try {
    const { ino: inode, size, mtimeMs: modifiedMs, birthtimeMs, ctimeMs } = fstatSync(descriptor);
    // Where no time of birth is kept, Node may give that of the last change.
    const bornMs = birthtimeMs === ctimeMs ? 0 : birthtimeMs;
    return { inode, size, modifiedMs, bornMs, sampled: sample(descriptor, size) };
  } finally {
    closeSync(descriptor);
  }
}

function sample(descriptor: number, size: number): number {
  const bytes = Buffer.alloc(SAMPLES * SAMPLE_BYTES);
  for (let at = 0; at < SAMPLES; at++) {
    const position = Math.floor((Math.max(0, size - SAMPLE_BYTES) * at) / (SAMPLES - 1));
    readSync(descriptor, bytes, at * SAMPLE_BYTES, SAMPLE_BYTES, position);
  }
  return process.getBuiltinModule('node:zlib').crc32(bytes);
}

/** Bytes on disk. With no size it is a whole file, not looked at until its turn comes. */
export class Stored {
  constructor(
    readonly file: DiskFile,
    readonly offset = 0,
    readonly size?: number,
    /** The size that a whole file had when it was listed. */
    readonly listedSize?: number,
  ) {}

  static at(path: string | Buffer, listedSize?: number): Stored {
    return new Stored(new DiskFile(path, false), 0, undefined, listedSize);
  }

  /** The listed size, if that is small. */
  get smallSize(): number | undefined {
    return (this.listedSize ?? Infinity) <= SMALL_FILE_BYTES ? this.listedSize : undefined;
  }

  /** A whole file's bytes if they are few, and else its place, with its size fixed. */
  load(): Buffer | Stored {
    const { file, smallSize } = this;
    // Files under /proc give their size as 0.
    return (smallSize && !file.identity ? file.readIfSized(smallSize) : undefined) ?? file.open();
  }

  /** Fixes the size, so that the pieces add up to it even if the file grows meanwhile. */
  open(): { readonly size: number; readonly pieces: Iterable<Buffer> } {
    if (this.size !== undefined) return { size: this.size, pieces: this.pieces(this.size) };
    const opened = this.load();
    return opened instanceof Stored ? opened.open() : { size: opened.length, pieces: [opened] };
  }

  /** A piece ends with a line if it can, which spares a reader of text from joining it to the next. */
  private *pieces(size: number): Generator<Buffer> {
    for (let at = 0; at < size;) {
      let piece = this.file.read(this.offset + at, Math.min(PIECE_BYTES, size - at));
      if (at + piece.length < size) {
        const lineEnd = piece.subarray(-MAX_READ_AGAIN).lastIndexOf(LF);
        if (lineEnd >= 0) piece = piece.subarray(0, PIECE_BYTES - MAX_READ_AGAIN + lineEnd + 1);
      }
      at += piece.length;
      yield piece;
    }
  }
}
