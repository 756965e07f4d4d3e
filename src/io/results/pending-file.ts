import { closeSync, constants, fstatSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { Failure } from '../../events/failure.js';
import { makeFolder, onDisk } from '../paths.js';
import { type ResultPublisher, writing } from './publisher.js';
import type { Staging } from './staging.js';

/** Without O_CREAT: if somebody removes the file, its remainder must not pass for the whole. */
const APPEND_ONLY = constants.O_WRONLY | constants.O_APPEND;
const MAX_HELD_BYTES = 1 << 16;

/**
 * A result that is being written. The recording of a feed lies beside its final name, where it can
 * be watched and survives a failure; other results lie in the staging folder. No descriptor is kept
 * between writes, so any number of them fit under a low `ulimit -n`.
 */
export class PendingFile {
  private path: string | undefined;
  private size = 0;
  /** A small first piece that is not yet on disk. If it proves to be all, it may never need to be. */
  private held: Buffer | undefined;

  constructor(
    readonly target: string,
    private readonly isRecording: boolean,
    private readonly isExecutable: boolean,
    private readonly staging: Staging,
    private readonly publisher: ResultPublisher,
    /** The target may well have the same bytes already. */
    private readonly mayBeEqual: boolean,
  ) {}

  /** Where it can be watched, if it is a recording that has begun. */
  get recording(): string | undefined {
    return this.isRecording ? this.path : undefined;
  }

  write(bytes: Buffer): void {
    if (bytes.length === 0) return;
    const isFirst = this.path === undefined && this.held === undefined;
    if (this.mayBeEqual && isFirst && bytes.length <= MAX_HELD_BYTES)
      this.held = Buffer.from(bytes);
    else this.append(bytes);
  }

  /** Throws if publishing would overwrite a protected file that has other bytes. */
  requireEqual(): void {
    this.publisher.requireEqual(this.path ?? this.append(Buffer.alloc(0)), this.target);
  }

  /** Returns false if the target already had the same bytes. */
  publish(): boolean {
    if (this.held && this.publisher.keepIfEqual(this.held, this.target)) return false;
    const path =
      this.path === undefined || this.isRecording ? this.append(Buffer.alloc(0)) : this.path;
    const isChange = this.publisher.publish(path, this.target, this.isRecording);
    this.path = undefined;
    return isChange;
  }

  /** Deletes the unfinished file, unless it is a recording, whose path is then returned. */
  abandon(): string | undefined {
    const { path } = this;
    this.path = undefined;
    if (path === undefined || (this.isRecording && this.size > 0)) return path;
    rmSync(onDisk(path), { force: true });
    return undefined;
  }

  private append(more: Buffer): string {
    const bytes = this.held ? Buffer.concat([this.held, more]) : more;
    this.held = undefined;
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
    // An earlier run's partial recording is protected like a result.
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
