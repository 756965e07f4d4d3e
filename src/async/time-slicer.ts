import { setImmediate } from 'node:timers/promises';

import { systemClock } from './clock.js';

const SLICE_MS = 10;

/** Files are read and written synchronously. A long job must still let signals in. */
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
