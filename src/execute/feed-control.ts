import type { StopCounts } from '../events/events.js';
import { Failure } from '../events/failure.js';
import { type Clock, systemClock } from '../async/clock.js';
import { deferred, ignore, signalsDelivered } from '../async/waiting.js';

const DRAIN_TIMEOUT_MS = 60_000;

/** A step that carries a feed, from before its request is opened until that has ended. */
export class FeedTicket {
  stopRequested = false;
  /** Set while a request is open. */
  onStop: () => void = ignore;
  private readonly outcome = deferred<Failure | undefined>();

  constructor(
    readonly step: string,
    private readonly forget: () => void,
  ) {}

  stop(): Promise<Failure | undefined> {
    this.stopRequested = true;
    this.onStop();
    return this.outcome.promise;
  }

  end(failure?: Failure): void {
    this.forget();
    this.outcome.resolve(failure);
  }
}

/** Stops a run's input, which lets the machine drain. It never cancels anything. */
export class FeedControl {
  /** A stop found something to stop. */
  stopped = false;
  private readonly liveInputs = new Set<() => void>();
  private readonly tickets = new Set<FeedTicket>();
  private readonly ready = deferred();

  constructor(private readonly clock: Clock = systemClock) {}

  /** How many live inputs and feed steps a stop would end. */
  get count(): number {
    return this.liveInputs.size + this.tickets.size;
  }

  /**
   * Resolves once the input is proved to have ended, or rejects with `NothingToStop`,
   * `FeedDidNotEnd` or `FeedFailed`. Asked before the run has begun, it waits for that.
   */
  async stop(): Promise<StopCounts> {
    await this.ready.promise;
    if (this.count === 0) {
      throw new Failure({ kind: 'NothingToStop', message: 'Nothing to stop: no feed is open' });
    }
    this.stopped = true;
    const tapsClosed = this.liveInputs.size;
    for (const close of this.liveInputs) close();
    this.liveInputs.clear();
    const feedsStopped = this.tickets.size;
    const ends = await Promise.all([...this.tickets].map((ticket) => this.drain(ticket)));
    return { tapsClosed, feedsStopped, feedsEnded: ends.length };
  }

  /** Whether there has been a stop, counting a Ctrl-C that has only just ended a pipe's writer. */
  async wasStoppedJustNow(): Promise<boolean> {
    await signalsDelivered();
    return this.stopped;
  }

  /** For the executor: the run's own feeds have been added. */
  begin(): void {
    this.ready.resolve();
  }

  /** For the executor. Adds a live input, and returns a function that removes it. */
  addLiveInput(close: () => void): () => void {
    this.liveInputs.add(close);
    return () => this.liveInputs.delete(close);
  }

  /** For the executor. A feed that opens after the stop is stopped too. */
  addFeed(step: string): FeedTicket {
    const ticket: FeedTicket = new FeedTicket(step, () => this.tickets.delete(ticket));
    ticket.stopRequested = this.stopped;
    this.tickets.add(ticket);
    return ticket;
  }

  private async drain(ticket: FeedTicket): Promise<void> {
    const { step } = ticket;
    const late = deferred<never>();
    const cancelTimer = this.clock.after(DRAIN_TIMEOUT_MS, () => {
      const message = `the feed of step ${step} did not end within ${DRAIN_TIMEOUT_MS / 1000} s`;
      late.reject(new Failure({ kind: 'FeedDidNotEnd', class: 'environment', message, step }));
    });
    const failure = await Promise.race([ticket.stop(), late.promise]).finally(cancelTimer);
    if (failure === undefined) return;
    const message = `the feed of step ${step} failed: ${failure.message}`;
    throw failure.with({ kind: 'FeedFailed', message, step });
  }
}
