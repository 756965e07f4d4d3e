import { closeSync, constants, fstatSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { Failure } from '../../events/failure.js';
import { makeFolder, onDisk } from '../paths.js';
import { type ResultPublisher, writing } from './publisher.js';
import type { Staging } from './staging.js';

/** A draft that somebody has removed must not start afresh, and then pass for whole. */
const APPEND_ONLY = constants.O_WRONLY | constants.O_APPEND;

/**
 * A result that is being written. A recording lies beside its final name, where it can be watched
 * and outlives any failure; all else lies out of sight. No descriptor is kept between writes, so
 * any number of drafts fit under a low `ulimit -n`.
 */
export class PendingFile {
  private path: string | undefined;
  private size = 0;

  constructor(
    readonly target: string,
    private readonly isRecording: boolean,
    private readonly isExecutable: boolean,
    private readonly staging: Staging,
    private readonly publisher: ResultPublisher,
  ) {}

  write(bytes: Buffer): void {
    if (bytes.length > 0) this.append(bytes);
  }

  /** Throws unless it has the bytes of the file that stands under its name. */
  requireEqual(): void {
    this.publisher.requireEqual(this.path ?? this.append(Buffer.alloc(0)), this.target);
  }

  /** Says whether it has changed what stands under its name. */
  publish(): boolean {
    const path =
      this.path === undefined || this.isRecording ? this.append(Buffer.alloc(0)) : this.path;
    const isChange = this.publisher.publish(path, this.target, this.isRecording);
    this.path = undefined;
    return isChange;
  }

  /** Gives up. Returns the path of what stays. */
  abandon(): string | undefined {
    const { path } = this;
    this.path = undefined;
    if (path === undefined || (this.isRecording && this.size > 0)) return path;
    rmSync(onDisk(path), { force: true });
    return undefined;
  }

  private append(bytes: Buffer): string {
    return writing(this.target, () => {
      const path = this.path ?? this.newPath();
      const flags = this.path === undefined ? 'wx' : APPEND_ONLY;
      const descriptor = openSync(onDisk(path), flags, this.isExecutable ? 0o777 : 0o666);
      this.path = path;
      try {
        if (this.isRecording && fstatSync(descriptor).size !== this.size) throw takenOver(path);
        writeFileSync(descriptor, bytes);
      } finally {
        closeSync(descriptor);
      }
      this.size += bytes.length;
      return path;
    });
  }

  private newPath(): string {
    if (!this.isRecording) return this.staging.pathFor(this.target);
    makeFolder(dirname(this.target));
    // What an earlier run had recorded is no less precious than a result.
    let path = `${this.target}.partial`;
    for (let n = 2; !this.publisher.mayWrite(path); n++) path = `${this.target}.${n}.partial`;
    rmSync(onDisk(path), { force: true });
    return path;
  }
}

function takenOver(path: string): Failure {
  return new Failure({
    kind: 'IoError',
    message: `something else has written to ${path} during the run`,
  });
}
