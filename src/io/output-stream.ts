import { constants, fstatSync, openSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';

import { type Failure, toFailure } from '../events/failure.js';
import { Condition } from '../async/waiting.js';
import { statIfExists } from './paths.js';

type Stream = Writable & { isTTY?: boolean; columns?: number; rows?: number };

/**
 * Somewhere to write that never throws and never blocks on a full pipe. Files are written
 * directly, because Node's stream for them loses the rest of a short write.
 */
export class OutputStream {
  readonly isTerminal: boolean;
  /** Another program reads the output. */
  readonly isPipe: boolean;
  /** Functions to call before every write. */
  readonly watchers = new Set<() => void>();
  /** The output is a terminal, and the last write did not end its line. */
  isMidLine = false;
  /** Once set, further writes are dropped. */
  failure: Failure | undefined;
  onFailure: ((failure: Failure) => void) | undefined;
  private readonly stream: Stream | undefined;
  /** The stream's own `write`, which `adopt` may replace. */
  private readonly send: Stream['write'] | undefined;
  private unfinished = 0;
  private readonly changed = new Condition();

  private constructor(
    private readonly name: string,
    private readonly descriptor: number | undefined,
    asStream?: () => Stream,
  ) {
    const kind = descriptor === undefined ? undefined : fstatSync(descriptor);
    const stream = kind?.isFile() ? undefined : asStream?.();
    this.isPipe = !kind || kind.isFIFO() || kind.isSocket();
    this.isTerminal = stream?.isTTY === true;
    this.stream = stream?.on('error', this.fail);
    this.send = stream?.write.bind(stream);
  }

  static stdout(): OutputStream {
    return new OutputStream('stdout', 1, () => process.stdout);
  }

  static stderr(): OutputStream {
    return new OutputStream('stderr', 2, () => process.stderr);
  }

  /** Wraps a library caller's stream, which may never call back once it is closed. */
  static of(stream: Writable): OutputStream {
    const output = new OutputStream('stdout', undefined, () => stream);
    stream.on('close', output.onClose);
    return output;
  }

  /** `mode` is `a` to append, and `w` to replace. */
  static file(path: string, mode: 'a' | 'w'): OutputStream {
    try {
      if (!statIfExists(path)?.isFIFO()) return new OutputStream(path, openSync(path, mode));
      const fd = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
      return new OutputStream(path, fd, () => new Socket({ fd, readable: false, writable: true }));
    } catch (thrown) {
      throw toFailure(thrown, `cannot write ${path}`);
    }
  }

  /** The bytes that the reader has yet to make room for. */
  get backlog(): number {
    return this.failure ? 0 : (this.stream?.writableLength ?? 0);
  }

  /** A terminal that was never given a size has 0 columns. */
  get windowSize(): { columns: number; rows: number } {
    return { columns: this.stream?.columns || 80, rows: this.stream?.rows || 24 };
  }

  /** Takes over what other code in this process writes to a stream, such as `console.log`. */
  adopt(stream: Writable): void {
    stream.write = (chunk: string | Buffer, ...rest: unknown[]) => {
      if (typeof chunk !== 'string' && !ArrayBuffer.isView(chunk)) {
        throw new TypeError(
          `only text and bytes can be written, and this is of type ${typeof chunk}`,
        );
      }
      const [encoding] = rest as [BufferEncoding];
      const isEncoded = typeof chunk === 'string' && typeof encoding === 'string';
      const done = rest.find((each) => typeof each === 'function') as (() => void) | undefined;
      this.write(isEncoded ? Buffer.from(chunk, encoding) : chunk, done);
      return stream !== this.stream || !stream.writableNeedDrain;
    };
  }

  /** `done` is called once the bytes are written, or writing has failed. */
  write(bytes: string | Buffer, done?: () => void): void {
    if (done && (this.failure || !this.send)) process.nextTick(done);
    if (this.failure) return;
    for (const watcher of this.watchers) watcher();
    if (this.isTerminal) this.isMidLine = !['\n', 10].includes(bytes.at(-1) ?? 10);
    if (this.send) {
      this.unfinished++;
      this.send(bytes, done ? (thrown) => (this.finished(thrown), done()) : this.finished);
      return;
    }
    try {
      writeFileSync(this.descriptor!, bytes);
    } catch (thrown) {
      this.fail(thrown);
    }
  }

  /** Waits until everything is written, or writing has failed. */
  async flushed(): Promise<void> {
    while (this.unfinished > 0 && !this.failure) await this.changed.wait();
  }

  /** Removes the listeners. They stay on a failed stream, which may have yet to emit its error. */
  detach(): void {
    this.onFailure = undefined;
    if (!this.failure) this.stream?.off('error', this.fail).off('close', this.onClose);
  }

  private readonly finished = (thrown?: Error | null): void => {
    if (thrown) this.fail(thrown);
    if (--this.unfinished === 0) this.changed.notify();
  };

  private readonly onClose = (): void => this.fail(this.stream?.errored ?? 'it was closed');

  private readonly fail = (thrown: unknown): void => {
    if (this.failure) return;
    this.failure = toFailure(thrown, `cannot write to ${this.name}`);
    this.changed.notify();
    this.onFailure?.(this.failure);
  };
}
