import { resolve } from 'node:path';

import { Condition } from '../../async/waiting.js';

/**
 * The files of a feed that a map is working on. A file that comes again waits for its earlier turn,
 * whose results might otherwise be written last.
 */
export class FilesUnderWay {
  readonly changed = new Condition();
  private readonly paths = new Map<string, (() => void) | undefined>();

  /** `limit` is how many a feed that can wait should have under way. */
  constructor(private readonly limit: number) {}

  get isFull(): boolean {
    return this.paths.size >= this.limit;
  }

  has(path: string): boolean {
    return this.paths.has(resolve(path));
  }

  /** `onDone` is called if the file's turn ends with all its work done. */
  add(path: string, onDone?: () => void): void {
    this.paths.set(resolve(path), onDone);
  }

  end(path: string, isDone = false): void {
    if (isDone) this.paths.get(resolve(path))?.();
    this.paths.delete(resolve(path));
    this.changed.notify();
  }
}
