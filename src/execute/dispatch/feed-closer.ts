import type { Failure } from '../../events/failure.js';
import type { Invocation } from '../../relay/invocation.js';
import type { Clock } from '../../async/clock.js';
import { ignore } from '../../async/waiting.js';
import { isExtended } from '../../wire/protocol-options.js';
import { FeedTicket } from '../feed-control.js';

const REPEAT_MS = 250;
const ABANDON_GRACE_MS = 1000;

/**
 * Sends CLOSE_STREAM to a request that carries a feed. Other runtimes forget one that comes before
 * the feed is open, so to them it is repeated until their response shows that it is.
 */
export class FeedCloser {
  private wanted: boolean;
  private ready = false;
  private cancelTimer = ignore;

  constructor(
    private readonly invocation: Invocation,
    ticket: FeedTicket,
    private readonly clock: Clock,
  ) {
    this.wanted = ticket.stopRequested;
    ticket.onStop = () => this.close();
    invocation.lifetime.onCancel(() => this.cancelTimer());
  }

  inputSent(): void {
    this.ready = true;
    if (this.wanted) this.close();
  }

  /** Nobody reads the feed any more, so it is cancelled if it does not end by itself. */
  abandon(reason: Failure): void {
    const { request, lifetime } = this.invocation;
    this.close();
    lifetime.onCancel(this.clock.after(ABANDON_GRACE_MS, () => request.cancel(reason)));
  }

  private close(): void {
    const { request } = this.invocation;
    this.wanted = true;
    this.cancelTimer();
    if (!this.ready || request.closed) return;
    request.closeFeeds();
    if (isExtended(request.link.protocol) || request.inbound.length > 0) return;
    this.cancelTimer = this.clock.after(REPEAT_MS, () => this.close());
  }
}
