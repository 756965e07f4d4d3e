import { AWAITS_THREAD } from '../wire/attribution.js';
import type { Setting } from './call.js';

/** A shorter wait is too small a part of any timeout to be worth two frames. */
const NOTICED_MS = 50;

/**
 * One wait of a call for the process's thread. Under a timeout the host is told of a long one, so
 * that the time which other calls take does not count as this one's silence.
 */
export class Turn {
  private readonly since: number;
  private isTold = false;

  private constructor(
    private readonly setting: Setting,
    waitedMs: number,
  ) {
    this.since = setting.pacer.clock.now() - waitedMs;
  }

  /** For work on input that has just been read, and may have lain unread for all of the last slice. */
  static onInput(setting: Setting): Turn {
    return new Turn(setting, setting.pacer.lastSliceMs);
  }

  static next(setting: Setting): Turn {
    return new Turn(setting, 0);
  }

  /** While this holds, await the pacer's `rest`. The function must then go on in the same step. */
  mustWait(): boolean {
    const { setting } = this;
    const { overdue, clock } = setting.pacer;
    if (!setting.hasTimeout || clock.now() - this.since < NOTICED_MS) return overdue;
    if (!overdue) {
      setting.log({ level: 'debug', message: 'it has its turn' });
      setting.flush();
    } else if (!this.isTold) {
      setting.log(AWAITS_THREAD);
      this.isTold = true;
    }
    return overdue;
  }
}
