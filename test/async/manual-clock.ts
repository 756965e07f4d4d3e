import { setImmediate as turn } from 'node:timers/promises';

import type { Clock } from '../../src/async/clock.js';

/** Enough turns of the event loop for everything in memory to come to rest. */
export async function idle() {
  for (let count = 0; count < 20; count++) await turn();
}

/** Time passes only when the test says so. */
export class ManualClock implements Clock {
  timers = new Set<{ due: number; action: () => void }>();
  private time = 0;

  now = () => this.time;
  random = () => 0.5;
  soon = (action: () => void) => void setImmediate(action);

  after(ms: number, action: () => void) {
    const timer = { due: this.time + ms, action };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  async advance(ms: number) {
    const end = this.time + ms;
    for (;;) {
      await idle();
      const [first] = [...this.timers]
        .filter(({ due }) => due <= end)
        .sort((a, b) => a.due - b.due);
      this.time = first?.due ?? end;
      if (first === undefined) return;
      this.timers.delete(first);
      first.action();
    }
  }
}
