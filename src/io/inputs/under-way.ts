import { resolve } from 'node:path';

import { Condition } from '../../async/waiting.js';

/**
 * The files of a feed that a map is working on. A file that comes again waits for its earlier turn,
 * whose results might otherwise be written last.
 */
export class FilesUnderWay {
  readonly changed = new Condition();
  private readonly paths = new Set<string>();

  /** `limit` is how many a feed that can wait should have under way. */
  constructor(private readonly limit: number) {}

  get isFull(): boolean {
    return this.paths.size >= this.limit;
  }

  has(path: string): boolean {
    return this.paths.has(resolve(path));
  }

  add(path: string): void {
    this.paths.add(resolve(path));
  }

  end(path: string): void {
    this.paths.delete(resolve(path));
    this.changed.notify();
  }
}
