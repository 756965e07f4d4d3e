import { resolve } from 'node:path';

import { Condition } from '../../async/waiting.js';

interface Turn {
  readonly onDelivered: ((isComplete: boolean) => void) | undefined;
  isComplete: boolean;
}

/**
 * The files of a feed that a map is working on. A file that comes again waits for its earlier turn,
 * whose results might otherwise be written last.
 */
export class FilesUnderWay {
  readonly changed = new Condition();
  private readonly paths = new Map<string, Turn>();

  /** `limit` is how many a feed that can wait should have under way. */
  constructor(private readonly limit: number) {}

  get isFull(): boolean {
    return this.paths.size >= this.limit;
  }

  has(path: string): boolean {
    return this.paths.has(resolve(path));
  }

  /** `onDelivered` is called if the file itself is not dropped, and is told whether all its items passed. */
  add(path: string, onDelivered?: Turn['onDelivered']): void {
    this.paths.set(resolve(path), { onDelivered, isComplete: true });
  }

  noteDroppedItem(path: string): void {
    const turn = this.paths.get(resolve(path));
    if (turn) turn.isComplete = false;
  }

  end(path: string, isDelivered = false): void {
    const turn = this.paths.get(resolve(path));
    if (isDelivered) turn?.onDelivered?.(turn.isComplete);
    this.paths.delete(resolve(path));
    this.changed.notify();
  }
}
