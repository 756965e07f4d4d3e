import type { Verdict } from '../events/verdict.js';
import { systemClock } from '../async/clock.js';
import { cancellation, Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import { type Group, titleOf } from './groups.js';
import { peerLost } from './peers.js';
import type { ServeOptions } from './connection.js';

const DONE = cancellation('ABORTED', 'environment', 'it has served its one run');

/** How long a group of either kind serves: until it is cancelled, or for its one run. */
export class ServerLifetime {
  readonly scope: Scope;
  private verdict: Verdict | undefined;
  private hasHadRun = false;
  private cancelTimer = ignore;

  constructor(
    private readonly group: Group,
    private readonly options: Pick<ServeOptions, 'file' | 'scope' | 'emit' | 'once'>,
  ) {
    this.scope = new Scope(options.scope);
  }

  /** Resolves when all tasks have ended, with the run's verdict if it served only one. */
  async serve(): Promise<Verdict | undefined> {
    const { scope, options } = this;
    if (options.once) {
      const { connectMs } = options.file;
      const message = `no driver came to ${titleOf(this.group)} within ${connectMs / 1000} s`;
      this.cancelTimer = systemClock.after(connectMs, () => scope.fail(peerLost(message)));
    }
    await scope.cancelled();
    this.cancelTimer();
    await scope.settle();
    if (scope.failure) throw scope.failure;
    return this.verdict;
  }

  /** Whether to accept a new run. */
  admit(): boolean {
    if (this.options.once && this.hasHadRun) return false;
    this.hasHadRun = true;
    this.cancelTimer();
    return true;
  }

  /** Call it when a run has ended. `run` names it in the note. */
  runEnded(run: string, verdict: Verdict): void {
    if (this.scope.reason) return;
    if (this.options.once) {
      this.verdict = verdict;
      this.scope.cancel(DONE);
    } else {
      this.note(verdict.failure?.message ?? `${run} was ${verdict.outcome}`);
    }
  }

  noteWrongSecret(): void {
    this.note('a driver with another secret was refused');
  }

  private note(message: string): void {
    this.options.emit({ type: 'note', message });
  }
}
