import { setImmediate } from 'node:timers/promises';

import { systemClock } from './clock.js';

const SLICE_MS = 10;

/** Makes long synchronous work, such as reading a file, pause so that signals are handled. */
export class TimeSlicer {
  private since = systemClock.now();

  /** While this holds, await `rest`. */
  get due(): boolean {
    return systemClock.now() - this.since > SLICE_MS;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.since = systemClock.now();
  }
}
