import { systemClock } from '../async/clock.js';
import { cancellation, collateral, isCancellation, Scope } from '../async/scope.js';
import { deferred, ignore } from '../async/waiting.js';
import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import { type Failure, toFailure, usage } from '../events/failure.js';
import { EXIT, failedWith, TOLERATED, type Verdict } from '../events/verdict.js';
import { FeedControl } from '../execute/feed-control.js';
import type { OutputStream } from '../io/output-stream.js';
import type { Host } from '../project/host.js';
import { type Feed, observed } from '../values/feed.js';
import type { ItemStream } from '../values/item-stream.js';
import type { Deployment } from './deployment.js';
import { newRunId } from './history/format.js';
import { type Controls, HistoryRecorder, type Invoked } from './history/recorder.js';

const GRACE_SECONDS = 5;
const VERDICT_TIMEOUT_MS = 500;

export interface SupervisorOptions {
  readonly onEvent: Emit<CommandEvent>;
  readonly stdout: OutputStream | undefined;
  /** `look` is for work that only plans. */
  readonly purpose: 'run' | 'look';
  readonly keepGoing?: boolean | undefined;
  readonly deploy?: string | undefined;
  /** False leaves the run out of the history. */
  readonly history?: boolean | undefined;
  readonly invoked?: Invoked;
  /** Given if its starter has chosen it. */
  readonly id?: string | undefined;
  /** The group of the deploy file that this process is. */
  readonly group?: string | undefined;
  /** A launcher started this process, and will send the verdict to the other groups. */
  readonly attached?: boolean | undefined;
}

/**
 * Surrounds a run's work, so that it ends in one verdict and leaves nothing behind.
 *
 *     going --stop--> stopping
 *     going, stopping --abort, fail, lost output--> aborting
 *     aborting --kill, or the end of the grace period--> killed
 */
export class Supervisor {
  readonly id: string;
  readonly history: HistoryRecorder | undefined;
  /** Cancelled by an abort. */
  readonly scope = new Scope();
  readonly feeds = new FeedControl();
  /** The hosts to close at the end. */
  readonly hosts: Host[] = [];
  /** The verdict of an aborted run. */
  abortedWith: Verdict | undefined;
  /** Results go to files, so a stopping run can finish even if stdout closes. */
  hasResultFiles = false;
  hasBegun = false;
  private readonly cleanups: (() => void)[] = [];
  private readonly killed = deferred<undefined>();
  private readonly timers: (() => void)[] = [];
  /** For each pipe that feeds the run, when it ended. */
  private readonly pipeEnds: number[] = [];
  private stopExit: number | undefined;
  private hasCrashed = false;
  private deployed: Promise<Deployment> | undefined;
  private ending: Promise<Verdict> | undefined;

  constructor(readonly options: SupervisorOptions) {
    const { purpose, history = true, invoked = {} } = options;
    this.id = options.id ?? newRunId();
    const controls: Controls = {
      hasFeed: () => this.feeds.count > 0,
      onRequest: (request, by) => {
        this.emit({ type: 'note', message: `${by} has asked the run to ${request}` });
        this[request](EXIT.terminated);
      },
    };
    this.history =
      purpose === 'run' && history ? new HistoryRecorder(this.id, invoked, controls) : undefined;
    if (options.stdout) options.stdout.onFailure = (failure) => this.onStdoutFailure(failure);
  }

  /** A cartridge that crashes between requests fails the run, except under `keepGoing`. */
  readonly emit: Emit<CommandEvent> = (event) => {
    if (event.type === 'crashed' && !this.options.keepGoing) return this.fail(event.failure);
    this.hasCrashed ||= event.type === 'crashed';
    this.history?.onEvent(event);
    this.options.onEvent(event);
  };

  /** Runs `work` and cleans up. Nested uses clean up once, and all return the same verdict. */
  async run(work: () => Promise<Verdict>): Promise<Verdict> {
    const own = await this.unlessKilled(this.attempt(work));
    return (this.ending ??= this.end(own));
  }

  /** Closes the input, so that the run drains. `exit` is the status that it then ends with. */
  stop(exit: number = EXIT.interrupted): void {
    if (this.stopExit !== undefined || this.abortedWith) return;
    this.stopExit = exit;
    const early = !this.hasBegun;
    if (early || this.feeds.count > 0) this.emit({ type: 'stopping', early, exit });
    this.feeds.stop().then(
      (counts) => this.emit({ type: 'stopped_input', ...counts }),
      (thrown) =>
        this.abortedWith ?? this.emit({ type: 'stop_failed', failure: toFailure(thrown) }),
    );
  }

  abort(
    exit: number = EXIT.interrupted,
    reason = cancellation('CANCELLED', 'user', 'the run was aborted'),
  ): void {
    if (!this.abortedWith) this.emit({ type: 'aborting', graceSeconds: GRACE_SECONDS });
    this.abortWith({ outcome: 'aborted', exit }, reason);
  }

  /** Aborts the run because of a failure outside its steps. */
  fail(failure: Failure): void {
    this.abortWith(failedWith(failure), collateral(failure));
  }

  /** Ends an abort's grace period at once. */
  kill(): void {
    this.killed.resolve(undefined);
  }

  /** Removes the run's timers and listeners and waits for its children, for a process that goes on. */
  async release(): Promise<void> {
    this.options.stdout?.detach();
    for (const cancel of this.timers.splice(0)) cancel();
    await Promise.all(this.hosts.map(({ reaper }) => reaper.ended()));
  }

  /** Resolves to undefined if an abort's grace period ends first. */
  unlessKilled<T>(work: Promise<T>): Promise<T | undefined> {
    return Promise.race([work, this.killed.promise]);
  }

  atEnd(cleanup: () => void): void {
    this.cleanups.push(cleanup);
  }

  /** Runs a task beside the work, in a scope that ends with it. If the task fails, the run does. */
  spawn(task: (scope: Scope) => Promise<void>): void {
    const scope = new Scope(this.scope);
    this.atEnd(() => scope.cancel(cancellation('ABORTED', 'internal', 'the run has ended')));
    scope.spawn(task(scope).catch((thrown) => this.fail(toFailure(thrown))));
  }

  /** Wraps a pipe to record when it ends. */
  watchPipe(pipe: Feed): ItemStream {
    const at = this.pipeEnds.push(Infinity) - 1;
    return observed(pipe, (batch) => {
      if (batch === undefined) this.pipeEnds[at] = systemClock.now();
    });
  }

  /** Whether a feed is open, or a pipe ended within the last `withinMs`. */
  hadOpenFeed(withinMs: number): boolean {
    const ended = this.pipeEnds.filter((at) => systemClock.now() - at > withinMs);
    return this.feeds.count > ended.length;
  }

  /** Undefined without a deploy file. */
  async deployment(): Promise<Deployment | undefined> {
    const { deploy, group, purpose } = this.options;
    if (deploy === undefined && group !== undefined) throw usage('--group needs --deploy FILE');
    if (deploy === undefined) return undefined;
    return (this.deployed ??= import('./deployment.js').then(
      ({ Deployment }) =>
        new Deployment(deploy, group, { purpose, scope: this.scope, emit: this.emit }),
    ));
  }

  /** Undefined if the work ended only because of an abort. */
  private async attempt(work: () => Promise<Verdict>): Promise<Verdict | undefined> {
    try {
      return await work();
    } catch (thrown) {
      const failure = toFailure(thrown);
      return isCancellation(failure) && this.abortedWith ? undefined : failedWith(failure);
    }
  }

  private async end(own: Verdict | undefined): Promise<Verdict> {
    await this.cleanUp();
    const { stdout } = this.options;
    // An abort does not wait for a reader that has stopped reading.
    if (stdout) await this.scope.race(stdout.flushed()).catch(ignore);
    const verdict = this.verdictAfter(own);
    this.history?.end(verdict);
    await this.sendVerdictToGroups(verdict);
    return verdict;
  }

  private async cleanUp(): Promise<void> {
    try {
      for (const cleanup of this.cleanups) cleanup();
    } catch (thrown) {
      this.fail(toFailure(thrown, 'cannot clean up'));
    }
    const closed = Promise.all(this.hosts.map((host) => host.close())).catch((thrown) =>
      this.fail(toFailure(thrown, 'cannot clean up')),
    );
    if (await this.unlessKilled(closed.then(() => true))) return;
    for (const host of this.hosts) host.kill();
    await closed;
  }

  private verdictAfter(own: Verdict | undefined): Verdict {
    const { abortedWith, stopExit } = this;
    const { stdout } = this.options;
    if (own?.outcome === 'failed') return own;
    const hasLostOutput = stdout?.failure !== undefined || (stdout?.backlog ?? 0) > 0;
    if (!own || (abortedWith && (abortedWith.outcome === 'failed' || hasLostOutput))) {
      return abortedWith!;
    }
    // The signal that asked for the stop may have ended a pipe's writer first.
    if (stopExit !== undefined && (this.feeds.stopped || this.pipeEnds.length > 0)) {
      return { outcome: 'stopped', exit: stopExit };
    }
    return this.hasCrashed && own.outcome === 'completed' ? TOLERATED : own;
  }

  /** Waits briefly even after a kill, or the groups would keep working for a driver that has gone. */
  private async sendVerdictToGroups(verdict: Verdict): Promise<void> {
    const isAwaited = this.options.group !== undefined && !this.options.attached;
    const deployment = await (isAwaited ? this.deployment() : this.deployed)?.catch(ignore);
    if (!deployment) return;
    const closed = deployment.close(verdict);
    await this.unlessKilled(closed);
    await Promise.race([closed, new Promise<void>((late) => this.after(VERDICT_TIMEOUT_MS, late))]);
  }

  private onStdoutFailure(failure: Failure): void {
    // The signal that stops a run often ends stdout's reader too, or comes from a closed terminal.
    const isTerminalGone = failure.code === 'EIO' && this.options.stdout?.isTerminal;
    if ((this.stopExit !== undefined || isTerminalGone) && this.hasResultFiles) return;
    if (failure.code !== 'EPIPE' && failure.code !== 'ECONNRESET') return this.fail(failure);
    const reason = cancellation('ABORTED', 'environment', 'stdout was closed');
    this.abortWith({ outcome: 'aborted', exit: EXIT.brokenPipe, silent: true }, reason);
  }

  private abortWith(verdict: Verdict, reason: Failure): void {
    if (this.abortedWith !== undefined) return;
    this.abortedWith = verdict;
    this.after(GRACE_SECONDS * 1000, () => this.kill());
    this.scope.cancel(reason);
  }

  private after(ms: number, action: () => void): void {
    this.timers.push(systemClock.after(ms, action));
  }
}
