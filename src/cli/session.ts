import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';

import { systemClock } from '../async/clock.js';
import { toFailure } from '../events/failure.js';
import type { Verdict } from '../events/verdict.js';
import { OutputStream } from '../io/output-stream.js';
import { writing } from '../io/results/publisher.js';
import { Progress } from '../report/progress/progress.js';
import { EventWriter } from '../report/event-writer.js';
import { RunReport } from '../report/report.js';
import { StderrPrinter } from '../report/stderr-printer.js';
import type { RunInfo } from '../report/summary.js';
import type { PrepareOptions } from '../run/prepare.js';
import { Supervisor, type SupervisorOptions } from '../run/supervisor.js';
import type { RunFlags } from '../command-line/flags.js';
import { type Stdio, verbosityOf } from '../command-line/global-flags.js';
import { Interrupts } from './interrupts.js';
import { guardRecordFiles, pathsNamed } from './record-files.js';

/** Ties a run to this process: signals go in, and its events and verdict are printed. */
export class CommandSession {
  readonly supervisor: Supervisor;
  readonly interrupts: Interrupts;
  readonly report: RunReport;
  readonly printer: StderrPrinter;
  readonly records: EventWriter;
  /** Gets each frame under `--trace-frames`. */
  onFrame: PrepareOptions['onFrame'];
  /** The streams that get events and traces. */
  private readonly streams: OutputStream[] = [];

  constructor(
    readonly flags: RunFlags,
    readonly stdio: Stdio,
    purpose: SupervisorOptions['purpose'],
  ) {
    const { stdout, stderr } = stdio;
    this.printer = new StderrPrinter(stderr, verbosityOf(flags), flags.color);
    this.records = new EventWriter(verbosityOf(flags) > 0);
    this.report = new RunReport(this.printer, stdout.isTerminal && !flags.json, this.records);
    const { argv: command, rerun, variables, detachedId: id } = stdio;
    const invoked = {
      command,
      rerun,
      variables,
      failed_of: flags.only?.of,
      isDetached: id !== undefined,
    };
    this.supervisor = new Supervisor({
      ...flags,
      onEvent: this.report.emit,
      stdout,
      purpose,
      invoked,
      id,
      history: invoked.isDetached || flags.history,
    });
    if (purpose === 'run') this.records.runId = this.supervisor.id;
    this.interrupts = new Interrupts(this.supervisor);
    process.on('uncaughtException', (thrown) => this.supervisor.fail(toFailure(thrown)));
  }

  /** What the flags add to a machine's spec. */
  get options(): PrepareOptions {
    const { events, junit, trace, traceFrames, json, load, only } = this.flags;
    return {
      load,
      only,
      prewarmed: this.stdio.prewarmed,
      onFrame: traceFrames ? (...frame) => this.onFrame?.(...frame) : undefined,
      recordFiles: [events, junit, trace, traceFrames].filter((path) => path !== undefined),
      stdoutHasEvents: json,
    };
  }

  /** Tells the report what is about to run, and starts to show progress. */
  beginReport(planned: Omit<RunInfo, 'began'>, isStdinTyped: boolean): Promise<void> {
    const { report, printer, stdio, flags } = this;
    const choice = flags.progress ?? 'auto';
    const { runState } = report;
    const progress = new Progress({ choice, runState, printer, ...stdio, isStdinTyped });
    const runInfo = { ...planned, began: systemClock.now() };
    report.add(progress);
    report.begin(runInfo);
    return progress.start(runInfo);
  }

  /** A file of events or a trace. If it cannot be written, the run fails. */
  openFile(path: string, mode: 'a' | 'w'): OutputStream {
    const file = OutputStream.file(path, mode);
    file.onFailure = (failure) => this.supervisor.fail(failure);
    this.streams.push(file);
    return file;
  }

  /** Throws if a record file is one of `paths`, and then stops writing to all record files. */
  keepRecordsOutOf(paths: Iterable<string>): void {
    const { streams } = this.records;
    const files = streams.splice(this.flags.json ? 1 : 0);
    guardRecordFiles(this.flags, paths);
    streams.push(...files);
  }

  /** Runs `work`, flushes all output, and returns the exit status. `words` are the operands. */
  async run(words: readonly string[], work: () => Promise<Verdict>): Promise<number> {
    const verdict = await this.supervisor.run(async () => {
      this.openRecords(words);
      await this.openJunit();
      return work();
    });
    this.report.end(verdict);
    const streams = [this.stdio.stderr, ...this.streams];
    await this.supervisor.unlessKilled(Promise.all(streams.map((stream) => stream.flushed())));
    return this.exitAfter(verdict);
  }

  private openRecords(words: readonly string[]): void {
    const { json, events } = this.flags;
    if (json) {
      this.streams.push(this.stdio.stdout);
      this.records.streams.push(this.stdio.stdout);
    }
    guardRecordFiles(this.flags, pathsNamed(words, this.flags));
    if (events !== undefined) this.records.streams.push(this.openFile(events, 'a'));
  }

  /** It is emptied at the start, so that an older report cannot pass for that of a run that was killed. */
  private async openJunit(): Promise<void> {
    const { junit } = this.flags;
    if (junit === undefined || this.supervisor.options.purpose !== 'run') return;
    writing(junit, () => mkdirSync(dirname(junit), { recursive: true }));
    const file = this.openFile(junit, 'w');
    const { JunitReport } = await import('../report/junit.js');
    this.report.add(new JunitReport(this.report.runState, file));
  }

  /** Writing the final records can fail after the verdict, which must still change the exit status. */
  private exitAfter(verdict: Verdict): number {
    const late = this.supervisor.abortedWith;
    if (late === undefined || late === verdict || verdict.outcome === 'failed') return verdict.exit;
    if (!this.streams.some(({ failure }) => failure)) return verdict.exit;
    if (late.failure) this.printer.error(late.failure);
    return late.exit;
  }
}
