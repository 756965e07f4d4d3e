import type { CommandEvent } from '../../events/command-events.js';
import { counted } from '../format.js';
import { RunState } from '../run-state.js';
import { StderrPrinter } from '../stderr-printer.js';
import type { RunInfo, StepInfo } from '../summary.js';
import { RowBuilder } from './rows.js';

const FIRST_INTERVAL_MS = 5000;
const MAX_INTERVAL_MS = 60_000;
const LINES_AT_ONCE = 5;

/** Progress for a log: a line when a step ends, and at growing intervals for those that advanced. */
export class PlainView {
  private readonly steps: readonly StepInfo[];
  private readonly rows: RowBuilder;
  /** The counts last printed for each step. */
  private readonly lastPrinted = new Map<StepInfo, string>();
  private readonly ended = new Set<StepInfo>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    runInfo: RunInfo,
    private readonly options: { readonly runState: RunState; readonly printer: StderrPrinter },
  ) {
    this.steps = runInfo.steps;
    this.rows = new RowBuilder(runInfo, options.runState);
    this.tick(FIRST_INTERVAL_MS);
  }

  onEvent(event: CommandEvent): void {
    if (event.type !== 'step' || ['waiting', 'running', 'not run'].includes(event.state)) return;
    const step = this.steps[event.index]!;
    if (!this.ended.has(step)) this.printStep(step);
    this.ended.add(step);
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private tick(intervalMs: number): void {
    const { rows, lastPrinted } = this;
    const moved = this.steps.filter(
      (step) => rows.stateOf(step) === 'running' && lastPrinted.get(step) !== this.snapshotOf(step),
    );
    for (const step of moved) lastPrinted.set(step, this.snapshotOf(step));
    for (const step of moved.slice(0, LINES_AT_ONCE)) this.printStep(step);
    if (moved.length > LINES_AT_ONCE) {
      this.options.printer.print(
        `and ${counted(moved.length - LINES_AT_ONCE, 'more step')} running`,
      );
    }
    const next = Math.min(intervalMs * 1.5, MAX_INTERVAL_MS);
    this.timer = setTimeout(() => this.tick(next), intervalMs).unref();
  }

  private snapshotOf(step: StepInfo): string {
    const { count, fraction, remarks } = this.rows.ofStep(step);
    return `${count} ${fraction} ${remarks}`;
  }

  private printStep(step: StepInfo): void {
    const { name, state, fraction, count, rate, left, remarks } = this.rows.ofStep(step);
    const percent = state === 'running' && fraction && `${Math.floor(100 * fraction)}%`;
    const facts = [state, percent, count, rate, left, remarks].filter(Boolean).join(', ');
    this.options.printer.print(`[${step.index + 1}/${this.steps.length}] ${name}  ${facts}`);
  }
}
