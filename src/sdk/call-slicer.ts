import type { Clock } from '../async/clock.js';

/**
 * About the time that quick calls need for one socket read, which is all that a turn of the event
 * loop brings in.
 */
const SLICE_MS = 1;
/** A long string can be made in no time, and costs its memory only once it is sent. */
const SLICE_BYTES = 1 << 22;

/**
 * Keeps synchronous functions from running back to back. Between slices the finished results
 * leave, and cancellations and heartbeats come in.
 */
export class CallSlicer {
  /** How long the last slice kept the process from reading its input. */
  lastSliceMs = 0;
  /** What functions have emitted in this slice. */
  madeBytes = 0;
  private sliceStart: number | undefined;
  private next: Promise<void> | undefined;
  private lastInLine = Promise.resolve();

  constructor(
    readonly clock: Clock,
    private readonly flush: () => void,
  ) {}

  /** Whether the slice is used up. If so, await `rest()`. */
  get overdue(): boolean {
    if (this.sliceStart !== undefined) {
      return this.madeBytes > SLICE_BYTES || this.clock.now() - this.sliceStart > SLICE_MS;
    }
    this.madeBytes = 0;
    const start = (this.sliceStart = this.clock.now());
    this.next = new Promise((resolve) => {
      this.clock.soon(() => {
        this.flush();
        this.lastSliceMs = this.clock.now() - start;
        this.sliceStart = undefined;
        resolve();
      });
    });
    return false;
  }

  /**
   * Like `overdue`, for a call that began at `since`. A short call is not interrupted for the time
   * that others took.
   */
  isOverdueFor(since: number): boolean {
    return this.overdue && (this.madeBytes > SLICE_BYTES || this.clock.now() - since > SLICE_MS);
  }

  /**
   * Resolves, for one caller at a time, once no function is using the thread or waiting for it. The
   * calls under way thus finish and send their results first, even if the next one never returns.
   */
  whenFree(): Promise<void> {
    return (this.lastInLine = this.lastInLine.then(async () => {
      do await new Promise<void>((resolve) => this.clock.soon(resolve));
      while (this.sliceStart !== undefined);
    }));
  }

  rest(): Promise<void> | undefined {
    return this.next;
  }
}
