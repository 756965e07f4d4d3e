import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { makeFolder, onDisk } from '../paths.js';
import { type Publisher, writing } from './publisher.js';
import type { Staging } from './staging.js';

/**
 * A result that is being written. A recording lies beside its final name, where it can be watched
 * and outlives any failure; all else lies out of sight.
 */
export class Draft {
  private file: { readonly path: string; readonly descriptor: number } | undefined;
  private size = 0;

  constructor(
    readonly target: string,
    private readonly isRecording: boolean,
    private readonly staging: Staging,
    private readonly publisher: Publisher,
  ) {}

  write(bytes: Buffer): void {
    if (bytes.length === 0) return;
    writing(this.target, () => writeFileSync(this.open().descriptor, bytes));
    this.size += bytes.length;
  }

  publish(): void {
    const { path } = writing(this.target, () => this.open());
    this.publisher.publish(path, this.target);
    this.close();
  }

  /** Gives up. Returns the path of what stays. */
  abandon(): string | undefined {
    const path = this.close();
    if (path === undefined || (this.isRecording && this.size > 0)) return path;
    rmSync(onDisk(path), { force: true });
    return undefined;
  }

  private open(): { readonly path: string; readonly descriptor: number } {
    if (this.file) return this.file;
    const path = this.isRecording ? this.freePartial() : this.staging.pathFor(this.target);
    return (this.file = { path, descriptor: openSync(onDisk(path), 'wx') });
  }

  /** What an earlier run had recorded is no less precious than a result. */
  private freePartial(): string {
    makeFolder(dirname(this.target));
    let path = `${this.target}.partial`;
    for (let n = 2; !this.publisher.mayWrite(path); n++) path = `${this.target}.${n}.partial`;
    rmSync(onDisk(path), { force: true });
    return path;
  }

  private close(): string | undefined {
    const { file } = this;
    this.file = undefined;
    if (file) closeSync(file.descriptor);
    return file?.path;
  }
}
