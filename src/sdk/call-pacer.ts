import type { Clock } from '../async/clock.js';
import { AWAITS_RATE } from '../wire/frame-meta.js';
import type { CallContext } from './call.js';

/** How much lateness is made up for, since timers are coarse. */
const SLACK_MS = 1;

/**
 * Keeps a function with `batch` to its step's `rate=`. The host spaces requests, but one request
 * takes further calls if its batch is halved, or if its items differ in their arguments.
 */
export class CallPacer {
  private nextMs = -Infinity;
  private nextFurtherMs = -Infinity;
  private readonly called = new WeakSet<CallContext>();

  /** Resolves when a call for these requests may start, or when none of them wants it any more. */
  async turn(requests: ReadonlySet<CallContext>, clock: Clock): Promise<void> {
    const all = [...requests];
    const { intervalMs = 0, workers = 1 } = all.find(({ pace }) => pace)?.pace ?? {};
    const isFurther = all.every((each) => this.called.has(each));
    for (;;) {
      const wanting = all.filter(({ scope }) => !scope.reason);
      if (wanting.length === 0) return;
      const waitMs = Math.max(this.nextMs, isFurther ? this.nextFurtherMs : 0) - clock.now();
      if (waitMs <= 0) break;
      for (const each of wanting) each.log(AWAITS_RATE);
      await new Promise<void>((resolve) => clock.after(Math.ceil(waitMs), resolve));
    }
    const startMs = clock.now() - SLACK_MS;
    this.nextMs = Math.max(this.nextMs, startMs) + intervalMs;
    // The other workers may be making further calls too.
    if (isFurther) this.nextFurtherMs = startMs + intervalMs * workers;
    for (const each of all) this.called.add(each);
  }
}
