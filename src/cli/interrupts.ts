import { systemClock } from '../async/clock.js';
import { cancellation } from '../async/scope.js';
import type { Supervisor } from '../run/supervisor.js';
import { exitFor, onEndingSignals } from './signals.js';

const DRAIN_TIMEOUT_MS = 60_000;
/** A signal to a whole pipeline may be seen just after the end of the pipe that it causes. */
const SAME_MOMENT_MS = 250;
/** `timeout` signals its child and then its own group, so one SIGTERM may come twice. */
const DUPLICATE_MS = 20;

/**
 * What signals do to a run. Ctrl-C stops it, and so do SIGTERM and SIGHUP while a feed is open. Any
 * further signal aborts it, as does a drain that takes too long. Ctrl-C then kills what is left.
 */
export class Interrupts {
  /** False for a command with no input to stop, which the first signal aborts. */
  mayStop: boolean;
  /** Ctrl-C too aborts a run that has no open feed, as it would `xargs`. */
  stopsOnlyFeeds = false;
  private stop: { readonly signal: NodeJS.Signals; readonly at: number } | undefined;

  constructor(private readonly supervisor: Supervisor) {
    this.mayStop = supervisor.options.purpose === 'run';
    onEndingSignals((signal) => this.receive(signal));
  }

  private receive(signal: NodeJS.Signals): void {
    const { supervisor } = this;
    const stops =
      (signal === 'SIGINT' && !this.stopsOnlyFeeds) || supervisor.hadOpenFeed(SAME_MOMENT_MS);
    if (supervisor.abortedWith !== undefined) {
      if (signal === 'SIGINT') supervisor.kill();
    } else if (this.mayStop && !this.stop && stops) {
      this.stop = { signal, at: systemClock.now() };
      if (signal !== 'SIGINT') systemClock.after(DRAIN_TIMEOUT_MS, () => this.abortFor(signal));
      supervisor.stop(exitFor(signal));
    } else if (!this.isDuplicate(signal)) {
      this.abortFor(signal);
    }
  }

  /** When a terminal goes away, the shell and the kernel each send a SIGHUP. */
  private isDuplicate(signal: NodeJS.Signals): boolean {
    if (signal === 'SIGINT' || signal !== this.stop?.signal) return false;
    return signal === 'SIGHUP' || systemClock.now() - this.stop.at < DUPLICATE_MS;
  }

  private abortFor(signal: NodeJS.Signals): void {
    if (signal === 'SIGINT') return this.supervisor.abort();
    const reason = cancellation('ABORTED', 'environment', `the run was aborted by ${signal}`);
    this.supervisor.abort(exitFor(signal), reason);
  }
}
