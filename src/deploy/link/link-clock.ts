import type { Clock } from '../../async/clock.js';
import { ignore } from '../../async/waiting.js';

/**
 * A clock that runs only while the peer is heard from. Timeouts on remote work use it, so that an
 * outage of the link does not count against that work.
 */
export class LinkClock implements Clock {
  private counted = 0;
  private lastHeard: number;
  private readonly paused = new Set<() => void>();

  /** The clock pauses once the peer has been silent for `slackMs`. */
  constructor(
    private readonly real: Clock,
    private readonly slackMs: number,
  ) {
    this.lastHeard = real.now();
  }

  heard(): void {
    this.counted = this.now();
    this.lastHeard = this.real.now();
    if (this.paused.size === 0) return;
    const timers = [...this.paused];
    this.paused.clear();
    for (const arm of timers) arm();
  }

  now(): number {
    return this.counted + Math.min(this.real.now() - this.lastHeard, this.slackMs);
  }

  after(ms: number, action: () => void): () => void {
    const due = this.now() + ms;
    let cancelTimer = ignore;
    const arm = (): void => {
      cancelTimer = this.real.after(Math.max(0, due - this.now()), () => {
        if (this.real.now() - this.lastHeard >= this.slackMs) this.paused.add(arm);
        else if (this.now() >= due) action();
        else arm();
      });
    };
    arm();
    return () => {
      cancelTimer();
      this.paused.delete(arm);
    };
  }

  soon(action: () => void): void {
    this.real.soon(action);
  }

  random(): number {
    return this.real.random();
  }
}
