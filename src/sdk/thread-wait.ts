import { AWAITS_THREAD, HAS_THREAD } from '../wire/frame-meta.js';
import type { CallContext } from './call.js';

/** A shorter wait is too small a part of any timeout to be worth two frames. */
const REPORTED_WAIT_MS = 50;

/**
 * A call's wait for the process's thread, and for earlier results to be sent. If the cap has a
 * timeout, a long wait is reported to the host, which then does not count it as silence.
 */
export class ThreadWait {
  private readonly since: number;
  private isReported = false;

  private constructor(
    private readonly context: CallContext,
    waitedMs: number,
  ) {
    this.since = context.slicer.clock.now() - waitedMs;
  }

  /** For input that has just been read, and may have been waiting throughout the last slice. */
  static onInput(context: CallContext): ThreadWait {
    return new ThreadWait(context, context.slicer.lastSliceMs);
  }

  static next(context: CallContext): ThreadWait {
    return new ThreadWait(context, 0);
  }

  /** A promise to await before asking again, or `undefined` if the function must start right now. */
  pause(): Promise<void> | undefined {
    const { context } = this;
    const { slicer } = context;
    const pause = context.roomToSend() ?? (slicer.overdue ? slicer.rest() : undefined);
    if (pause === undefined && !context.timesItself) context.announceStart?.();
    if (!context.hasTimeout || slicer.clock.now() - this.since < REPORTED_WAIT_MS) return pause;
    if (pause === undefined) {
      context.log(HAS_THREAD);
      context.flush();
    } else if (!this.isReported) {
      context.log(AWAITS_THREAD);
      this.isReported = true;
    }
    return pause;
  }
}
