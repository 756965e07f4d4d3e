import {
  accessSync,
  constants,
  createReadStream,
  fstatSync,
  openSync,
  readSync,
  type Stats,
} from 'node:fs';
import { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { isatty, ReadStream } from 'node:tty';

import { toFailure, usage } from '../events/failure.js';
import { materialize } from '../values/builders.js';
import { DiskFile } from '../values/disk.js';
import type { ItemStream } from '../values/item-stream.js';
import { Item } from '../values/item.js';
import type { Feed } from '../values/feed.js';
import { ReadableFeed } from '../values/readable-feed.js';
import type { Scope } from '../async/scope.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { noSuchFile } from './missing-file.js';
import { statIfExists, onDisk } from './paths.js';

const PIECE_BYTES = 1 << 18;

/** What `-` stands for: a stream, this process's own stdin, or nothing. */
export type Stdin = Readable | 'inherit' | undefined;

/** Bytes that are read once, front to back: stdin, a pipe, a device or a file. */
export class ByteSource {
  /** True for a pipe, a socket or a terminal, which may never end. */
  readonly isFeed: boolean;

  private constructor(
    readonly path: string,
    private readonly stats: Stats | Readable,
  ) {
    this.isFeed =
      stats instanceof Readable ||
      stats.isFIFO() ||
      stats.isSocket() ||
      (this.isStdin && isatty(0));
  }

  static at(path: string, stdin?: Stdin): ByteSource {
    if (namesStdin(path)) {
      if (stdin) return new ByteSource('-', stdin === 'inherit' ? fstatSync(0) : stdin);
      throw usage(`${path} stands for stdin, and the run has none`, 'give it `stdin`');
    }
    const stats = statIfExists(path);
    if (stats === undefined) throw noSuchFile(path);
    if (stats.isDirectory()) throw usage(`${path} is a folder, where a file is needed`);
    return new ByteSource(path, stats);
  }

  get isStdin(): boolean {
    return this.path === '-';
  }

  /** A terminal or /dev/null is not taken for input unless the user says so. */
  get isRedirected(): boolean {
    if (this.stats instanceof Readable) return true;
    return !this.stats.isCharacterDevice() && !this.stats.isDirectory();
  }

  get name(): string {
    return this.isStdin ? 'stdin' : this.path;
  }

  open(): ItemStream | Feed {
    if (this.stats instanceof Readable) return new ReadableFeed(bytesOf(this.stats), this.name);
    const isNamedPipe = this.stats.isFIFO() && !this.isStdin && !this.path.startsWith('/dev/fd/');
    if (isNamedPipe && process.platform === 'darwin')
      return new ReadableFeed(throughCat(this.path), this.name);
    const fd = this.isStdin ? 0 : this.descriptor();
    const isPipe = this.isFeed && !isatty(fd);
    const feed = new ReadableFeed(
      this.streamOf(fd),
      this.name,
      isPipe ? () => readNow(fd) : undefined,
    );
    if (this.isFeed) return feed;
    const [read, close] = [feed.read.bind(feed), feed.close.bind(feed)];
    return { isSequence: false, unbounded: false, read, close };
  }

  /** Reads the whole source, spooling it to disk if it is large. */
  async readAll(scope: Scope, folder: SpoolFolder): Promise<Item> {
    if (!this.isStdin && (this.stats as Stats).isFile())
      return new Item(new DiskFile(this.path, false).open());
    return this.use(scope, async (stream) => (await materialize(stream, folder)) as Item);
  }

  /** Opens the source, and closes it when `reader` is done or `scope` is cancelled. */
  async use<T>(scope: Scope, reader: (stream: ItemStream) => Promise<T>): Promise<T> {
    const stream = this.open();
    const forget = scope.onCancel(() => stream.close());
    try {
      const result = await reader(stream);
      scope.throwIfCancelled();
      return result;
    } finally {
      forget();
      stream.close();
    }
  }

  private streamOf(fd: number): Readable {
    if (this.isStdin && this.isFeed) return process.stdin;
    if (this.isFeed) return new Socket({ fd, readable: true, writable: false });
    if (isatty(fd)) return new ReadStream(fd);
    return createReadStream('', { fd, autoClose: !this.isStdin, highWaterMark: PIECE_BYTES });
  }

  private descriptor(): number {
    try {
      // A blocking open of a FIFO would wait for a writer, and could not be interrupted.
      return openSync(onDisk(this.path), constants.O_RDONLY | constants.O_NONBLOCK);
    } catch (thrown) {
      throw toFailure(thrown, `cannot read ${this.path}`);
    }
  }
}

/** Wraps a library caller's stream, which may give strings or may have ended or failed already. */
function bytesOf(stream: Readable): Readable {
  const chunks = stream[Symbol.asyncIterator]();
  return new Readable({
    read() {
      chunks.next().then(
        ({ done, value }) => this.push(done ? null : value),
        (thrown: Error) => this.destroy(thrown),
      );
    },
  });
}

/** macOS does not tell an event loop when a FIFO ends. The shell ends `cat` once this process lets go. */
function throughCat(path: string): Readable {
  const { spawn } = process.getBuiltinModule('node:child_process');
  accessSync(path, constants.R_OK);
  const script = 'cat -- "$0" & exec >&-; read -r _; kill 0';
  const child = spawn('/bin/sh', ['-c', script, path], {
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  child.on('error', (thrown) => child.stdout.destroy(thrown));
  return child.stdout.once('close', () => child.stdin.destroy());
}

/** Node has made the pipe non-blocking, so an empty one answers with an error. */
function readNow(fd: number): Buffer {
  const bytes = Buffer.allocUnsafe(PIECE_BYTES);
  try {
    return bytes.subarray(0, readSync(fd, bytes));
  } catch {
    return Buffer.alloc(0);
  }
}

export function namesStdin(word: string): boolean {
  return word === '-' || word === '/dev/stdin';
}
