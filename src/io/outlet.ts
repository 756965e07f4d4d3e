import { constants, fstatSync, openSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';

import { type Failure, toFailure } from '../events/failure.js';
import { Wakeup } from '../stream/waiting.js';
import { lookAt } from './paths.js';

/**
 * Somewhere to write that never throws and never blocks on a full pipe. Files are written
 * directly, because Node's stream for them loses the rest of a short write.
 */
export class Outlet {
  readonly isTerminal: boolean;
  /** Once set, further writes are dropped. */
  failure: Failure | undefined;
  onFailure: ((failure: Failure) => void) | undefined;
  private readonly stream: Writable | undefined;
  private unfinished = 0;
  private readonly changed = new Wakeup();

  private constructor(
    private readonly name: string,
    private readonly descriptor: number,
    asStream?: () => Writable & { isTTY?: boolean },
  ) {
    const stream = fstatSync(descriptor).isFile() ? undefined : asStream?.();
    this.isTerminal = stream?.isTTY === true;
    this.stream = stream?.on('error', (thrown) => this.fail(thrown));
  }

  static stdout(): Outlet {
    return new Outlet('stdout', 1, () => process.stdout);
  }

  static stderr(): Outlet {
    return new Outlet('stderr', 2, () => process.stderr);
  }

  static appendingTo(path: string): Outlet {
    try {
      if (!lookAt(path)?.isFIFO()) return new Outlet(path, openSync(path, 'a'));
      const fd = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
      return new Outlet(path, fd, () => new Socket({ fd, readable: false, writable: true }));
    } catch (thrown) {
      throw toFailure(thrown, `cannot write ${path}`);
    }
  }

  /** The bytes that the reader has yet to make room for. */
  get backlog(): number {
    return this.failure ? 0 : (this.stream?.writableLength ?? 0);
  }

  write(bytes: string | Buffer): void {
    if (this.failure) return;
    if (this.stream) {
      this.unfinished++;
      this.stream.write(bytes, this.finished);
      return;
    }
    try {
      writeFileSync(this.descriptor, bytes);
    } catch (thrown) {
      this.fail(thrown);
    }
  }

  /** Waits until all has been handed to the system, or never can be. */
  async flushed(): Promise<void> {
    while (this.unfinished > 0 && !this.failure) await this.changed.wait();
  }

  private readonly finished = (thrown?: Error | null): void => {
    if (thrown) this.fail(thrown);
    if (--this.unfinished === 0) this.changed.notify();
  };

  private fail(thrown: unknown): void {
    if (this.failure) return;
    this.failure = toFailure(thrown, `cannot write to ${this.name}`);
    this.changed.notify();
    this.onFailure?.(this.failure);
  }
}
