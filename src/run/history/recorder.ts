import { mayHoldSecret } from '../../events/credentials.js';
import { systemClock } from '../../async/clock.js';
import type { CommandEvent } from '../../events/command-events.js';
import type { Failure } from '../../events/failure.js';
import { masked, maskStrings } from '../../events/secrets.js';
import type { Verdict } from '../../events/verdict.js';
import { planJson } from '../../plan/json.js';
import {
  errorEventRecord,
  type EventRecord,
  EventRecords,
  recordLine,
} from '../../report/event-records.js';
import { counted } from '../../report/format.js';
import type { RunInfo } from '../../report/summary.js';
import { firstFacts } from './facts.js';
import type { RunFacts, Series, StoredResult } from './format.js';
import { ProgressTracker } from './progress.js';
import { readRun } from './reader.js';
import { RecentLogs } from './recent-logs.js';
import {
  redacted,
  redactedCommand,
  redactedEvent,
  redactedPlan,
  secretValuesOf,
  variableValues,
  withoutValues,
} from './redact.js';
import { requestedBy, REQUESTS, type RunRequest } from './requests.js';
import { identityOf } from './results.js';
import { RunWriter } from './run-writer.js';
import { Ticker } from './ticker.js';

/** Logs, retries and skips can come by the million. After a first burst, they are recorded at a limited rate. */
const [BURST, PER_SECOND] = [10_000, 100];
const PROGRESS_MS = 10_000;
/** Nobody could read the graph of a larger machine, and its progress would be slow to write. */
const MAX_STEPS = 1000;
const MAX_GROWING = 100;

/** What the recorder needs of the run, for others to watch and end it. */
export interface Controls {
  hasFeed(): boolean;
  onRequest(request: RunRequest, by: string): void;
}

interface Beginning extends Pick<RunInfo, 'plan' | 'steps'>, Pick<RunFacts, 'stdin'> {
  readonly appends?: boolean | undefined;
}

/** How a command that is recorded was typed. */
export interface Invoked extends Pick<RunFacts, 'command' | 'failed_of' | 'rerun' | 'variables'> {
  /** Its starter has written the first facts. */
  readonly isDetached?: boolean;
}

/**
 * Decides what the history keeps of one run, and takes the secrets out of it. After an error in
 * writing, the run goes on and can still be stopped.
 */
export class HistoryRecorder {
  private readonly began = systemClock.now();
  private readonly secretValues = variableValues();
  private readonly recent = new RecentLogs();
  private readonly lastOfStep = new Map<number, { state: string; at: number }>();
  private readonly writer: RunWriter;
  private ticker: Ticker | undefined;
  private readonly unasked = new Set(REQUESTS);
  private progress: ProgressTracker | undefined;
  private results = 0;
  /** By their final paths. */
  private readonly growing = new Map<string, { path: string; result: StoredResult }>();
  private growingNumber = -2;
  private appends = false;
  private records = new EventRecords();
  private allowance = { events: BURST, at: this.began };
  private leftOut = 0;
  private isDescribed = false;

  constructor(
    private readonly id: string,
    private readonly invoked: Invoked,
    private readonly controls?: Controls,
  ) {
    const writer = (this.writer = new RunWriter(id));
    if (writer.folder === undefined) return;
    writer.attempt(() => {
      const { variables } = invoked.isDetached ? readRun(id)! : invoked;
      this.secretValues.unshift(...secretValuesOf(variables));
      writer.addFacts(invoked.isDetached ? { pid: process.pid } : { ...firstFacts(id), variables });
      const { folder } = writer;
      if (folder) this.ticker = new Ticker(folder, () => this.tick(folder));
    });
  }

  /** Called once capdag.toml has been read, since its secrets may stand in the command or the machine. */
  describe(machine: string, text?: string): void {
    this.noteCommand(true);
    this.writer.addFacts({
      machine: redacted(machine),
      machine_text: text?.replace(/.+/g, redacted),
    });
  }

  begin({ plan, steps, stdin, appends = false }: Beginning): void {
    if (this.writer.folder === undefined) return;
    this.records = new EventRecords(plan);
    this.progress = new ProgressTracker({
      plan,
      steps: steps.slice(0, MAX_STEPS),
      began: systemClock.now(),
    });
    this.ticker?.noteActivity();
    this.appends = appends;
    if (stdin) this.writer.addFacts({ stdin });
    if (plan && steps.length <= MAX_STEPS)
      this.writer.writePlan(JSON.stringify(planJson(plan), redactedPlan));
  }

  onEvent(event: CommandEvent): void {
    if (this.writer.folder === undefined) return;
    this.ticker?.noteActivity();
    this.progress?.onEvent(event);
    switch (event.type) {
      case 'growing':
        if (this.growing.size >= MAX_GROWING) return;
        return this.writer.attempt(() => {
          const { output, path, target } = event;
          const result = this.resultOf(this.growingNumber--, output, path, true);
          this.growing.set(target, { path, result });
        });
      case 'published':
        this.growing.delete(event.path);
        return this.writer.attempt(() => this.addResult(event.output, event.path));
      case 'partial':
        return this.writer.attempt(() => this.addResult('', event.path));
      case 'dropped':
      case 'tolerated':
        return this.addFailure(this.records.of(event)!, event.failure, event);
      case 'crashed':
        return this.addFailure({ type: 'tolerated' }, event.failure, {});
      case 'log':
        this.recent.add(event, event.message);
        return void (this.admits() && this.add(this.records.of(event)));
      case 'retried':
      case 'skipped':
        return void (this.admits() && this.add(this.records.of(event)));
      case 'stderr':
        return void (this.admits() && this.add({ type: 'stderr', message: redacted(event.line) }));
      case 'note':
        return void (this.admits() && this.add({ type: 'note', message: redacted(event.message) }));
      case 'step': {
        const [last, at] = [this.lastOfStep.get(event.index), systemClock.now()];
        if (last?.state === event.state && at - last.at < PROGRESS_MS) return;
        this.lastOfStep.set(event.index, { state: event.state, at });
        return this.add(this.records.of(event));
      }
      default:
        this.add(this.records.of(event));
    }
  }

  end({ outcome, exit, failure }: Verdict): void {
    if (!this.isDescribed) this.noteCommand(false);
    this.noteLeftOut();
    // Lines that were appended stay, however the run has ended.
    for (const [target, { path, result }] of this.growing)
      if (path === target) this.writer.attempt(() => this.addResult(result.output, path));
    this.growing.clear();
    for (const each of failure ? [failure, ...failure.others] : []) {
      const record = errorEventRecord(each, exit);
      const context = (record.context as string[]).map(redacted);
      this.addFailure({ ...record, problem: redacted(each.message), context }, each, each);
    }
    this.add({ type: 'finished', outcome, exit });
    this.writer.attempt(() => this.writeProgress());
    this.writer.flushLast();
    if (this.invoked.failed_of && failure && !this.progress)
      this.writer.addFacts({ was_refused: true });
    const seconds = Math.round(systemClock.now() - this.began) / 1000;
    // With no ticker, not even the first facts were written.
    if (this.ticker) this.writer.close({ seconds, outcome, exit });
    this.ticker?.close();
    this.ticker = undefined;
  }

  private tick(folder: string): void {
    this.writer.attempt(() => this.writeProgress());
    for (const request of this.unasked) {
      const by = requestedBy(folder, request);
      if (by === undefined) continue;
      this.unasked.delete(request);
      this.controls?.onRequest(request, by);
    }
  }

  private writeProgress(): void {
    this.writer.flushResults();
    const figures = this.progress?.read(this.controls?.hasFeed() === true);
    const growing = [...this.growing.values()].map(({ result }) => result);
    const progress = figures && growing.length > 0 ? { ...figures, growing } : figures;
    const text =
      progress && JSON.stringify(redactedEvent(progress, this.secretValues), maskStrings);
    if (text) this.writer.writeProgress(text);
  }

  private addResult(output: string, path: string): void {
    const result = this.resultOf(this.results++, output, path, this.appends);
    this.writer.addLine('results', `${JSON.stringify(result)}\n`);
  }

  private resultOf(number: number, output: string, path: string, mayGrow: boolean): StoredResult {
    const shown = withoutValues(masked(path), this.secretValues);
    return { number, output, path: shown, ...identityOf(path, mayGrow) };
  }

  private noteCommand(areSecretsKnown: boolean): void {
    const { command: words, failed_of, rerun } = this.invoked;
    const command = words && redactedCommand(words, areSecretsKnown);
    this.isDescribed = true;
    if (command)
      this.writer.addFacts({
        command,
        is_masked: command.some((word, at) => word !== words[at]),
        failed_of,
        rerun,
      });
  }

  private addFailure(
    record: EventRecord,
    failure: Failure,
    call: Parameters<RecentLogs['take']>[0],
  ): void {
    const { context, hint, input: known } = failure;
    const isSecret = (line: string): boolean =>
      mayHoldSecret(line) || this.secretValues.some((value) => line.includes(value));
    const input = known && 'line' in known && isSecret(known.line) ? 'secret' : known;
    const whole = {
      type: record.type,
      message: failure.message,
      context,
      hint,
      ...(record as object),
    };
    this.add(
      { ...whole, message: redacted(whole.message), printed: this.recent.take(call), input },
      'failures',
    );
  }

  private admits(): boolean {
    const at = systemClock.now();
    const earned = ((at - this.allowance.at) * PER_SECOND) / 1000;
    const events = Math.min(BURST, this.allowance.events + earned);
    // After a gap, wait for a second's worth, so that there is not a note between every two events.
    const isAdmitted = events >= (this.leftOut > 0 ? PER_SECOND : 1);
    this.allowance = { events: events - Number(isAdmitted), at };
    if (isAdmitted) this.noteLeftOut();
    else this.leftOut++;
    return isAdmitted;
  }

  private noteLeftOut(): void {
    if (this.leftOut === 0) return;
    this.add({
      type: 'note',
      message: `${counted(this.leftOut, 'event')} came too fast to be recorded`,
    });
    this.leftOut = 0;
  }

  private add(record: EventRecord | undefined, series: Series = 'events'): void {
    if (record === undefined || this.writer.folder === undefined) return;
    this.writer.addLine(series, recordLine(redactedEvent(record, this.secretValues), this.id));
  }
}
