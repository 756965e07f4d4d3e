import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import type { Verdict } from '../events/verdict.js';
import { StepLogs } from './logs.js';
import { printNote } from './notes.js';
import type { EventWriter } from './event-writer.js';
import { RunState } from './run-state.js';
import type { StderrPrinter } from './stderr-printer.js';
import { type RunInfo, Summary } from './summary.js';
import { ToleratedFailureLog } from './tolerated-failures.js';

/** One view of a run, built from its plan and events alone. */
interface ReportListener {
  begin?(runInfo: RunInfo): void;
  onEvent?: Emit<CommandEvent>;
  /** `runInfo` is undefined if the run never began. */
  end?(verdict: Verdict, runInfo: RunInfo | undefined): void;
}

/** Passes one run's events to all of its listeners. */
export class RunReport {
  readonly runState = new RunState();
  private readonly listeners: ReportListener[];
  private runInfo: RunInfo | undefined;

  constructor(printer: StderrPrinter, pathsShown: boolean, records: EventWriter) {
    this.listeners = [
      this.runState,
      { onEvent: (event) => printNote(event, printer) },
      new StepLogs(printer),
      new ToleratedFailureLog(printer),
      new Summary(this.runState, printer, pathsShown, (note) => records.onEvent(note)),
      records,
    ];
  }

  /** Inserts before the records, whose `finished` must be the last thing written. */
  add(listener: ReportListener): void {
    this.listeners.splice(-1, 0, listener);
  }

  begin(runInfo: RunInfo): void {
    this.runInfo = runInfo;
    for (const listener of this.listeners) listener.begin?.(runInfo);
  }

  readonly emit: Emit<CommandEvent> = (event) => {
    for (const listener of this.listeners) listener.onEvent?.(event);
  };

  /** Events after the verdict are not shown. */
  end(verdict: Verdict): void {
    for (const listener of this.listeners.splice(0)) listener.end?.(verdict, this.runInfo);
  }
}
