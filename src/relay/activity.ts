import { Failure } from '../events/failure.js';
import type { Clock } from '../async/clock.js';
import { ignore } from '../async/waiting.js';

const WARNING_MS = 30_000;

export function activityTimeout(message: string): Failure {
  return new Failure({ kind: 'ActivityTimeout', class: 'environment', code: 'ABORTED', message });
}

interface ActivityEvents {
  warn(message: string): void;
  expire(failure: Failure): void;
}

/** Times a request's silence, except while the cartridge is waiting for the host. */
export class ActivityClock {
  private since = 0;
  private running = false;
  private armed = false;
  private cancelTimer = ignore;

  constructor(
    private readonly limitMs: number,
    private readonly clock: Clock,
    private readonly events: ActivityEvents,
  ) {}

  /** Called for every frame, so it only notes the time, and leaves the timer alone. */
  restart(running: boolean): void {
    this.running = running;
    if (!running) return;
    this.since = this.clock.now();
    if (!this.armed) this.arm(0, 0);
  }

  stop(): void {
    this.running = false;
    this.cancelTimer();
  }

  /** A timer that fires late must not pass over a warning, so the next one follows from the last. */
  private arm(silentMs: number, warnedAtMs: number): void {
    const due = Math.min(this.limitMs, warnedAtMs + WARNING_MS);
    const { since } = this;
    this.armed = true;
    this.cancelTimer = this.clock.after(Math.max(0, due - silentMs), () => {
      // Frames that came while the host was suspended are read first.
      this.clock.soon(() => this.check(since, due));
    });
  }

  private check(since: number, due: number): void {
    this.armed = false;
    if (!this.running) return;
    if (since !== this.since) return this.arm(this.clock.now() - this.since, 0);
    const message = `it has been silent for ${due / 1000} s`;
    if (due < this.limitMs) {
      this.events.warn(message);
      return this.arm(due, due);
    }
    const hint =
      'a cap that needs longer must report progress, or raise its `timeout` (in a manifest, `activity_timeout_secs`)';
    this.events.expire(activityTimeout(message).with({ hint }));
  }
}
