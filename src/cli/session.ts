import { Failure, toFailure, usage } from '../events/failure.js';
import { EXIT, failedWith, type Verdict } from '../events/verdict.js';
import { Outlet } from '../io/outlet.js';
import type { Host } from '../project/host.js';
import { describeFailure } from '../report/failure-text.js';
import { Records } from '../report/records.js';
import { Report } from '../report/report.js';
import { Voice } from '../report/voice.js';
import { systemClock } from '../stream/clock.js';
import { cancellation, isCancellation, Scope } from '../stream/scope.js';
import { ignore } from '../stream/waiting.js';
import type { Deployment } from './deployment.js';
import { exitFor } from './exit.js';
import type { RunFlags } from './flags.js';
import { type Stdio, verbosityOf } from './global-flags.js';
import { type FirstSignal, Interrupts } from './interrupts.js';
import type { Context } from './prepare.js';
import { guardRecordFiles, pathsNamed } from './record-files.js';

const LAST_WORD_MS = 500;

/** Surrounds a command's work, so that it ends in one verdict and leaves nothing behind. */
export class Session {
  readonly report: Report;
  readonly interrupts: Interrupts;
  readonly context: Context;
  readonly voice: Voice;
  readonly records = new Records();
  /** Gets each frame under `--trace-frames`. */
  onFrame: Context['onFrame'];
  /** Where events and traces go. */
  private readonly outlets: Outlet[] = [];
  private readonly hosts: Host[] = [];
  private readonly cleanups: (() => void)[] = [];
  private hasCrashed = false;
  private deployment: Promise<Deployment> | undefined;

  constructor(
    private readonly flags: RunFlags,
    readonly stdio: Stdio,
    private readonly firstSignal: FirstSignal,
  ) {
    const { stdout, stderr } = stdio;
    this.voice = new Voice(stderr, verbosityOf(flags), flags.color);
    this.report = new Report(this.voice, stdout.isTerminal && !flags.json, this.records);
    this.interrupts = new Interrupts(this.report.tell, firstSignal);
    stdout.onFailure = (failure) => this.interrupts.loseStdout(failure);
    process.on('uncaughtException', (thrown) => this.interrupts.fail(toFailure(thrown)));
    const onHost = (host: Host): void => void this.hosts.push(host);
    this.context = {
      flags,
      stdout,
      spare: stdio.spare,
      scope: this.interrupts.scope,
      onEvent: (event) =>
        event.type === 'crashed' ? this.noteCrash(event.failure) : this.report.tell(event),
      onFrame: flags.traceFrames ? (...frame) => this.onFrame?.(...frame) : undefined,
      onHost,
      deployment: () => this.deployed(),
    };
  }

  atEnd(cleanup: () => void): void {
    this.cleanups.push(cleanup);
  }

  /** A file of events or a trace. If it cannot be written, the run fails. */
  openFile(path: string, mode: 'a' | 'w'): Outlet {
    const file = Outlet.file(path, mode);
    file.onFailure = (failure) => this.interrupts.fail(failure);
    this.outlets.push(file);
    return file;
  }

  /** Runs a task beside the work, in a scope that ends with it. If the task fails, the run does. */
  beside(task: (scope: Scope) => Promise<void>): void {
    const scope = new Scope(this.interrupts.scope);
    this.atEnd(() => scope.cancel(cancellation('ABORTED', 'internal', 'the run has ended')));
    scope.spawn(task(scope).catch((thrown) => this.interrupts.fail(toFailure(thrown))));
  }

  /** Throws if records would go into one of these files. No more are then written to any. */
  keepRecordsOutOf(paths: Iterable<string>): void {
    const { outlets } = this.records;
    const files = outlets.splice(this.flags.json ? 1 : 0);
    guardRecordFiles(this.flags, paths);
    outlets.push(...files);
  }

  /** Answers with the exit status, once all that was written has left. `words` are its operands. */
  async conduct(words: readonly string[], work: () => Promise<Verdict>): Promise<number> {
    const { interrupts, stdio } = this;
    const own = await this.patiently(this.attempt(words, work));
    await this.cleanUp();

    // An abort does not wait for a reader that has stopped reading.
    await interrupts.scope.race(stdio.stdout.flushed()).catch(ignore);
    const verdict = this.verdictAfter(own);
    await this.tellGroups(verdict);
    this.report.end(verdict);
    const outlets = [stdio.stderr, ...this.outlets];
    await this.patiently(Promise.all(outlets.map((outlet) => outlet.flushed())));
    return this.exitAfter(verdict);
  }

  private noteCrash(failure: Failure): void {
    if (!this.flags.keepGoing) return this.interrupts.fail(failure);
    this.hasCrashed = true;
    this.voice.insist(describeFailure(failure, 'failed, and tolerated'));
  }

  /** Nothing if the work ended only because it was broken off. */
  private async attempt(
    words: readonly string[],
    work: () => Promise<Verdict>,
  ): Promise<Verdict | undefined> {
    try {
      this.openRecords(words);
      return await work();
    } catch (thrown) {
      const failure = toFailure(thrown);
      return isCancellation(failure) && this.interrupts.abortedWith
        ? undefined
        : failedWith(failure);
    }
  }

  private async cleanUp(): Promise<void> {
    try {
      for (const cleanup of this.cleanups) cleanup();
      const closed = Promise.all(this.hosts.map((host) => host.close()));
      if (await this.patiently(closed)) return;
      for (const host of this.hosts) host.kill();
      await closed;
    } catch (thrown) {
      this.interrupts.fail(toFailure(thrown, 'cannot clean up'));
    }
  }

  /** Even with no patience left they get a moment, or they would work on for a driver that has gone. */
  private async tellGroups(verdict: Verdict): Promise<void> {
    const isAwaited = this.flags.group !== undefined && !this.flags.attached;
    const deployment = await (isAwaited ? this.deployed() : this.deployment)?.catch(ignore);
    if (!deployment) return;
    const late = this.interrupts.outOfPatience.then(() =>
      new Scope().sleep(systemClock, LAST_WORD_MS),
    );
    await Promise.race([deployment.close(verdict), late]);
  }

  private async deployed(): Promise<Deployment | undefined> {
    const { deploy, group } = this.flags;
    if (deploy === undefined && group !== undefined) throw usage('--group needs --deploy FILE');
    if (deploy === undefined) return undefined;
    const purpose = this.firstSignal === 'stop' ? 'run' : 'look';
    const joining = { purpose, scope: this.interrupts.scope, tell: this.report.tell } as const;
    return (this.deployment ??= import('./deployment.js').then(
      ({ Deployment }) => new Deployment(deploy, group, joining),
    ));
  }

  private openRecords(words: readonly string[]): void {
    const { json, events } = this.flags;
    if (json) {
      this.outlets.push(this.stdio.stdout);
      this.records.outlets.push(this.stdio.stdout);
    }
    guardRecordFiles(this.flags, pathsNamed(words, this.flags));
    if (events !== undefined) this.records.outlets.push(this.openFile(events, 'a'));
  }

  private verdictAfter(own: Verdict | undefined): Verdict {
    const { abortedWith, stoppedBy } = this.interrupts;
    if (own?.outcome === 'failed') return own;
    const isCutShort =
      own === undefined ||
      abortedWith?.outcome === 'failed' ||
      (this.stdio.stdout.failure && abortedWith) ||
      this.stdio.stdout.backlog > 0;
    if (isCutShort) return abortedWith!;
    if (stoppedBy) return { outcome: 'stopped', exit: exitFor(stoppedBy) };
    return this.hasCrashed && own.outcome === 'completed'
      ? { outcome: 'tolerated', exit: EXIT.tolerated }
      : own;
  }

  /** The last records may be the first that could not be written. */
  private exitAfter(verdict: Verdict): number {
    const late = this.interrupts.abortedWith;
    if (late === undefined || late === verdict || verdict.outcome === 'failed') return verdict.exit;
    if (!this.outlets.some(({ failure }) => failure)) return verdict.exit;
    if (late.failure) this.voice.error(late.failure);
    return late.exit;
  }

  private async patiently<T>(work: Promise<T>): Promise<T | undefined> {
    return Promise.race([work, this.interrupts.outOfPatience.then(() => undefined)]);
  }
}
