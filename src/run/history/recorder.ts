import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { mayHoldSecret } from '../../events/credentials.js';
import { systemClock } from '../../async/clock.js';
import type { CommandEvent } from '../../events/command-events.js';
import type { Failure } from '../../events/failure.js';
import { masked, maskStrings } from '../../events/secrets.js';
import type { Verdict } from '../../events/verdict.js';
import { historyFolder } from '../../io/home.js';
import { planJson } from '../../plan/json.js';
import {
  errorEventRecord,
  type EventRecord,
  EventRecords,
  recordLine,
} from '../../report/event-records.js';
import { counted } from '../../report/format.js';
import type { RunInfo } from '../../report/summary.js';
import { addFacts, firstFacts } from './facts.js';
import type { RunFacts, Series, Snapshot, StoredResult } from './format.js';
import { ProgressTracker } from './progress.js';
import { prune, SMALL_RUN_BYTES } from './prune.js';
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
import { RotatingLog } from './rotating-log.js';
import { Ticker } from './ticker.js';

/** Logs, retries and skips can come by the million. So many are recorded at once, and so many a second. */
const [BURST, PER_SECOND] = [10_000, 100];
const PROGRESS_MS = 10_000;
const PRUNE_BYTES = 1 << 22;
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
 * Records one run. After an error in writing, the run goes on and only its verdict is recorded. It
 * can still be stopped, and does not read as lost.
 */
export class HistoryRecorder {
  private readonly began = systemClock.now();
  private readonly secretValues = variableValues();
  private readonly recent = new RecentLogs();
  private readonly lastOfStep = new Map<number, { state: string; at: number }>();
  private files: ({ folder: string } & Record<Series, RotatingLog>) | undefined;
  private ticker: Ticker | undefined;
  private readonly unasked = new Set(REQUESTS);
  private progress: ProgressTracker | undefined;
  private lastProgress = '';
  private results = 0;
  /** By their final paths. */
  private readonly growing = new Map<string, { path: string; result: StoredResult }>();
  private growingNumber = -2;
  private appends = false;
  private flushing: NodeJS.Immediate | undefined;
  private records = new EventRecords();
  private allowance = { events: BURST, at: this.began };
  private leftOut = 0;
  private bytes = 0;
  private pruneAt = SMALL_RUN_BYTES;
  private isDescribed = false;

  constructor(
    private readonly id: string,
    private readonly invoked: Invoked,
    private readonly controls?: Controls,
  ) {
    this.attempt(() => {
      const folder = join(historyFolder(), id);
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      this.files = {
        folder,
        events: new RotatingLog(folder, 'events', 2),
        failures: new RotatingLog(folder, 'failures', 4),
        results: new RotatingLog(folder, 'results', 3),
      };
      const { variables } = invoked.isDetached ? readRun(id)! : invoked;
      this.secretValues.unshift(...secretValuesOf(variables));
      this.note(invoked.isDetached ? { pid: process.pid } : { ...firstFacts(id), variables });
      if (this.files) this.ticker = new Ticker(folder, () => this.tick(folder));
    });
  }

  /** Called once capdag.toml has been read, since its secrets may stand in the command or the machine. */
  describe(machine: string, text?: string): void {
    this.noteCommand(true);
    this.note({ machine: redacted(machine), machine_text: text?.replace(/.+/g, redacted) });
  }

  begin({ plan, steps, stdin, appends = false }: Beginning): void {
    if (this.files === undefined) return;
    this.records = new EventRecords(plan);
    this.progress = new ProgressTracker({
      plan,
      steps: steps.slice(0, MAX_STEPS),
      began: systemClock.now(),
    });
    this.ticker?.noteActivity();
    this.appends = appends;
    if (stdin) this.note({ stdin });
    if (plan && steps.length <= MAX_STEPS)
      this.replace('plan', JSON.stringify(planJson(plan), redactedPlan));
  }

  onEvent(event: CommandEvent): void {
    if (this.files === undefined) return;
    this.ticker?.noteActivity();
    this.progress?.onEvent(event);
    switch (event.type) {
      case 'growing':
        if (this.growing.size >= MAX_GROWING) return;
        return this.attempt(() => {
          const { output, path, target } = event;
          const result = this.resultOf(this.growingNumber--, output, path, true);
          this.growing.set(target, { path, result });
        });
      case 'published':
        this.growing.delete(event.path);
        return this.attempt(() => this.addResult(event.output, event.path));
      case 'partial':
        return this.attempt(() => this.addResult('', event.path));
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
      if (path === target) this.attempt(() => this.addResult(result.output, path));
    this.growing.clear();
    for (const each of failure ? [failure, ...failure.others] : []) {
      const record = errorEventRecord(each, exit);
      const context = (record.context as string[]).map(redacted);
      this.addFailure({ ...record, problem: redacted(each.message), context }, each, each);
    }
    this.add({ type: 'finished', outcome, exit });
    this.attempt(() => this.writeProgress());
    this.bytes += this.lastProgress.length;
    this.flush();
    if (this.invoked.failed_of && failure && !this.progress) this.note({ was_refused: true });
    const seconds = Math.round(systemClock.now() - this.began) / 1000;
    const is_incomplete = this.files === undefined || undefined;
    if (this.ticker) {
      this.attempt(() => addFacts(this.id, { seconds, outcome, exit, is_incomplete }));
      this.attempt(() => prune(this.bytes > SMALL_RUN_BYTES));
      this.ticker.close();
    }
    this.files = this.ticker = undefined;
  }

  private tick(folder: string): void {
    this.attempt(() => this.writeProgress());
    for (const request of this.unasked) {
      const by = requestedBy(folder, request);
      if (by === undefined) continue;
      this.unasked.delete(request);
      this.controls?.onRequest(request, by);
    }
  }

  private writeProgress(): void {
    this.bytes += this.files?.results.flush() ?? 0;
    const figures = this.progress?.read(this.controls?.hasFeed() === true);
    const growing = [...this.growing.values()].map(({ result }) => result);
    const progress = figures && growing.length > 0 ? { ...figures, growing } : figures;
    const text =
      progress && JSON.stringify(redactedEvent(progress, this.secretValues), maskStrings);
    if (text && text !== this.lastProgress) this.replace('progress', (this.lastProgress = text));
  }

  private replace(name: Snapshot, text: string): void {
    if (this.files === undefined) return;
    const path = join(this.files.folder, `${name}.json`);
    if (name === 'plan') this.bytes += text.length;
    this.attempt(() => {
      writeFileSync(`${path}.new`, `${text}\n`, { mode: 0o600 });
      renameSync(`${path}.new`, path);
    });
  }

  private addResult(output: string, path: string): void {
    const result = this.resultOf(this.results++, output, path, this.appends);
    this.files?.results.add(`${JSON.stringify(result)}\n`);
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
      this.note({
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
      this.files?.failures,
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

  private add(record: EventRecord | undefined, log = this.files?.events): void {
    if (record === undefined || log === undefined) return;
    log.add(recordLine(redactedEvent(record, this.secretValues), this.id));
    this.flushing ??= setImmediate(() => this.flush());
  }

  private flush(): void {
    clearImmediate(this.flushing);
    this.flushing = undefined;
    this.attempt(() => {
      this.bytes += (this.files?.events.flush() ?? 0) + (this.files?.failures.flush() ?? 0);
      if (this.bytes <= this.pruneAt) return;
      this.pruneAt = this.bytes + PRUNE_BYTES;
      prune(true);
    });
  }

  private note(facts: Partial<RunFacts>): void {
    if (this.files) this.attempt(() => (this.bytes += addFacts(this.id, facts)));
  }

  private attempt(write: () => void): void {
    try {
      write();
    } catch {
      this.files = undefined;
    }
  }
}
