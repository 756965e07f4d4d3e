import { AWAITS_THREAD } from '../wire/attribution.js';
import type { Setting } from './call.js';

/** A shorter wait is too small a part of any timeout to be worth two frames. */
const NOTICED_MS = 50;

/**
 * One wait of a call for the process's thread, and for earlier results to leave. Under a timeout
 * the host is told of a long one, so that the time which others take is not this call's silence.
 */
export class ThreadTurn {
  private readonly since: number;
  private isTold = false;

  private constructor(
    private readonly setting: Setting,
    waitedMs: number,
  ) {
    this.since = setting.pacer.clock.now() - waitedMs;
  }

  /** For work on input that has just been read, and may have lain unread for all of the last slice. */
  static onInput(setting: Setting): ThreadTurn {
    return new ThreadTurn(setting, setting.pacer.lastSliceMs);
  }

  static next(setting: Setting): ThreadTurn {
    return new ThreadTurn(setting, 0);
  }

  /** What to await before asking again. Once it is nothing, the function must go on in the same step. */
  pause(): Promise<void> | undefined {
    const { setting } = this;
    const { pacer } = setting;
    const pause = setting.roomToSend() ?? (pacer.overdue ? pacer.rest() : undefined);
    if (!setting.hasTimeout || pacer.clock.now() - this.since < NOTICED_MS) return pause;
    if (pause === undefined) {
      setting.log({ level: 'debug', message: 'it has its turn' });
      setting.flush();
    } else if (!this.isTold) {
      setting.log(AWAITS_THREAD);
      this.isTold = true;
    }
    return pause;
  }
}
