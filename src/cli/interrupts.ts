import { isatty } from 'node:tty';

import type { Tell } from '../events/command-events.js';
import { type Failure, toFailure } from '../events/failure.js';
import { failedWith, type Verdict } from '../events/verdict.js';
import { FeedControl } from '../execute/feed-control.js';
import { systemClock } from '../stream/clock.js';
import { type Feed, observed } from '../stream/feed.js';
import type { Flow } from '../stream/flow.js';
import { cancellation, collateral, Scope } from '../stream/scope.js';
import { deferred } from '../stream/waiting.js';
import { exitFor } from './exit.js';
import { onEndingSignals } from './signals.js';

const GRACE_SECONDS = 5;
const DRAIN_TIMEOUT_MS = 60_000;
/** A signal to a whole pipeline may be seen just after the end of the pipe that it causes. */
const SAME_MOMENT_MS = 250;
/** `timeout` signals its child and then its own group, so one SIGTERM may come twice. */
const ECHO_MS = 20;

/** A command that has no input to stop is aborted at once. */
export type FirstSignal = 'stop' | 'abort';

/**
 * What signals do to a run.
 *
 *     going --Ctrl-C, or SIGTERM or SIGHUP with a feed open--> stopping
 *     going, stopping --any further signal, a drain that takes too long, lost output--> aborting
 *     aborting --Ctrl-C, or the end of the grace--> out of patience
 */
export class Interrupts {
  /** Cancelled by an abort. */
  readonly scope = new Scope();
  readonly feeds = new FeedControl();
  /** How the run ends, if it was broken off. */
  abortedWith: Verdict | undefined;
  /** Results go to files, so a drain can do without stdout. */
  hasResultFiles = false;
  private readonly impatience = deferred();
  private readonly isOnTerminal = isatty(1);
  private begun = false;
  /** For each pipe that feeds the run, when it ended. */
  private readonly pipeEnds: number[] = [];
  private stop: { readonly signal: NodeJS.Signals; readonly at: number } | undefined;

  constructor(
    private readonly tell: Tell,
    public firstSignal: FirstSignal,
  ) {
    onEndingSignals((signal) => this.receive(signal));
  }

  /** Settles when nothing should be waited for any longer. */
  get outOfPatience(): Promise<void> {
    return this.impatience.promise;
  }

  /** The signal that closed the input. A pipe's writer may have been ended by it first. */
  get stoppedBy(): NodeJS.Signals | undefined {
    return this.feeds.stopped || this.pipeEnds.length > 0 ? this.stop?.signal : undefined;
  }

  /** The same pipe, whose end will now be noticed. */
  watch(pipe: Feed): Flow {
    const at = this.pipeEnds.push(Infinity) - 1;
    return observed(pipe, (load) => {
      if (load === undefined) this.pipeEnds[at] = systemClock.now();
    });
  }

  begin(): void {
    this.begun = true;
  }

  /** Breaks the run off because of something that went wrong around it. */
  fail(failure: Failure): void {
    this.abort(failedWith(failure), collateral(failure));
  }

  /** Breaks the run off because stdout takes no more. */
  loseStdout(failure: Failure): void {
    // The signal that stops a run mostly ends its reader too, or comes from a terminal that has gone.
    const isTerminalGone = failure.code === 'EIO' && this.isOnTerminal;
    if ((this.stop || isTerminalGone) && this.hasResultFiles) return;
    if (failure.code !== 'EPIPE' && failure.code !== 'ECONNRESET') return this.fail(failure);
    const reason = cancellation('ABORTED', 'environment', 'stdout was closed');
    this.abort({ outcome: 'aborted', exit: exitFor('SIGPIPE'), silent: true }, reason);
  }

  private abortFor(signal: NodeJS.Signals): void {
    if (this.abortedWith === undefined)
      this.tell({ type: 'aborting', graceSeconds: GRACE_SECONDS });
    const reason =
      signal === 'SIGINT'
        ? cancellation('CANCELLED', 'user', 'the run was aborted')
        : cancellation('ABORTED', 'environment', `the run was aborted by ${signal}`);
    this.abort({ outcome: 'aborted', exit: exitFor(signal) }, reason);
  }

  private receive(signal: NodeJS.Signals): void {
    if (this.abortedWith !== undefined) {
      if (signal === 'SIGINT') this.impatience.resolve();
    } else if (
      this.firstSignal === 'stop' &&
      !this.stop &&
      (signal === 'SIGINT' || this.hasOpenFeed)
    ) {
      this.stop = { signal, at: systemClock.now() };
      this.scope.spawn(this.stopFor(signal));
    } else if (!this.isEcho(signal)) {
      this.abortFor(signal);
    }
  }

  private get hasOpenFeed(): boolean {
    const ended = this.pipeEnds.filter((at) => systemClock.now() - at > SAME_MOMENT_MS);
    return this.feeds.count > ended.length;
  }

  /** When a terminal goes away, the shell and the kernel each send a SIGHUP. */
  private isEcho(signal: NodeJS.Signals): boolean {
    if (signal === 'SIGINT' || signal !== this.stop?.signal) return false;
    return signal === 'SIGHUP' || systemClock.now() - this.stop.at < ECHO_MS;
  }

  private async stopFor(signal: NodeJS.Signals): Promise<void> {
    const early = !this.begun;
    if (early || this.feeds.count > 0) this.tell({ type: 'stopping', early });
    if (signal !== 'SIGINT') systemClock.after(DRAIN_TIMEOUT_MS, () => this.abortFor(signal));
    try {
      this.tell({ type: 'stopped_input', ...(await this.feeds.stop()) });
    } catch (thrown) {
      if (!this.abortedWith) this.tell({ type: 'stop_failed', failure: toFailure(thrown) });
    }
  }

  private abort(verdict: Verdict, reason: Failure): void {
    if (this.abortedWith !== undefined) return;
    this.abortedWith = verdict;
    systemClock.after(GRACE_SECONDS * 1000, () => this.impatience.resolve());
    this.scope.cancel(reason);
  }
}
