import type { Failure } from '../events/failure.js';

/**
 * What every bounded queue from one producer to one reader has: items in order, their weight
 * against a capacity, and an end that comes after the last of them.
 */
export abstract class Queue<T> {
  protected memory: T[] = [];
  protected weight = 0;
  protected ending: 'complete' | 'unwanted' | Failure | undefined;

  constructor(readonly capacity: number) {}

  get wanted(): boolean {
    return this.ending !== 'unwanted';
  }

  /** The reader still gets what was pushed, and then the end or the failure. */
  end(failure?: Failure): void {
    this.ending ??= failure ?? 'complete';
    this.notify();
  }

  /** The reader wants no more. */
  close(): void {
    if (typeof this.ending !== 'object') this.ending = 'unwanted';
    this.memory = [];
    this.weight = 0;
    this.notify();
  }

  /** Wakes the producer and the reader. */
  protected abstract notify(): void;
}
