import type { Cap } from '../caps/cap.js';
import type { CommandEvent } from '../events/command-events.js';
import type { Outcome, StepEvent } from '../events/events.js';
import type { Verdict } from '../events/verdict.js';
import type { MachinePlan } from '../plan/plan.js';
import type { RunState } from './run-state.js';
import { foldAdvice } from './advice.js';
import { symbols } from './symbols.js';
import type { StderrPrinter } from './stderr-printer.js';
import { counted, duration, withCommas, indented } from './format.js';

/** A step of a machine, which has a cap, or a node of a flow. */
export interface StepInfo {
  readonly name: string;
  readonly index: number;
  readonly cap?: Cap;
  readonly isSource?: boolean;
}

/** The run as the report knows it, once it has been planned. */
export interface RunInfo {
  /** Undefined for a flow. */
  readonly plan?: MachinePlan;
  readonly steps: readonly StepInfo[];
  /** The only input file, else the machine. */
  readonly label: string;
  /** The inputs that a stop closes. */
  readonly feeds: readonly string[];
  /** On `systemClock.now()`. */
  readonly began: number;
}

const SHOWN_PATHS = 5;
const SHOWN_STEPS = 10;

/** Ends a run with its verdict, in a few lines. */
export class Summary {
  private readonly notProduced = new Set<string>();
  private readonly paths: string[] = [];
  private readonly partials: string[] = [];
  private files = 0;
  private items = 0;

  constructor(
    private readonly runState: RunState,
    private readonly printer: StderrPrinter,
    /** Stdout has already shown the result paths on the same terminal. */
    private readonly pathsShown: boolean,
    /** Gets the advice that follows the verdict. */
    private readonly onNote: (note: CommandEvent) => void,
  ) {}

  onEvent(event: CommandEvent): void {
    if (event.type === 'written') this.items += event.items;
    else if (event.type === 'not_produced') this.notProduced.add(event.output);
    else if (event.type === 'partial') this.partials.push(event.path);
    else if (event.type === 'published' && ++this.files <= SHOWN_PATHS) this.paths.push(event.path);
  }

  end({ outcome, failure, silent }: Verdict, runInfo: RunInfo | undefined): void {
    if (silent) return;
    if (failure) this.printer.error(failure);
    if (runInfo) this.printer.print(this.headline(outcome, runInfo), ...indented(this.details()));
    this.printer.printAlways(
      indented(this.partials.map((path) => `what was recorded is kept as ${path}`)),
    );
    if (runInfo?.plan === undefined || outcome === 'failed' || outcome === 'aborted') return;
    const ranOften = (index: number): boolean =>
      (this.runState.steps.get(index)?.runs.done ?? 0) > 1;
    const advice = foldAdvice(runInfo.plan, ({ index }) => ranOften(index));
    this.printer.print(...advice);
    if (advice.length > 0)
      this.onNote({ type: 'note', message: advice.join('\n').replace(/^note: /, '') });
  }

  private headline(outcome: Outcome, { plan, steps, label }: RunInfo): string {
    const facts = [
      counted(steps.length, plan ? 'step' : 'node'),
      counted(this.items, 'item'),
      duration(process.uptime(), 1),
      ...(outcome === 'completed' ? [] : [outcome]),
    ];
    const { done, tolerated, stopped, failed, dot } = symbols();
    const mark = { completed: done, tolerated, stopped, failed, aborted: failed }[outcome];
    return `${mark} ${label}  ${facts.join(` ${dot} `)}`;
  }

  private details(): string[] {
    const steps = this.runState.inOrder().flatMap((step) => this.remarks(step));
    const paths = this.pathsShown ? [] : this.paths.map((path) => `${symbols().arrow} ${path}`);
    return [
      ...steps.slice(0, SHOWN_STEPS),
      ...(steps.length > SHOWN_STEPS
        ? [`and ${counted(steps.length - SHOWN_STEPS, 'more step')}`]
        : []),
      ...(this.notProduced.size > 0 ? [`not produced: ${[...this.notProduced].join(', ')}`] : []),
      ...paths,
      ...(paths.length > 0 && this.files > paths.length
        ? [`and ${counted(this.files - paths.length, 'more file')}`]
        : []),
    ];
  }

  private remarks(event: StepEvent): string[] {
    const { step, state, runs, abortedBy } = event;
    const isMany = runs.started + runs.skipped > 1;
    const remarks = this.runState.remarksOn(event);
    if (state === 'done' && remarks.length === 0) return [];
    const ending = abortedBy === undefined ? state : `aborted, since ${abortedBy} failed`;
    if (isMany) remarks.unshift(`${withCommas(runs.done)} done`);
    return [
      `${step}: ${[...(isMany && /^(done|failed)/.test(state) ? [] : [ending]), ...remarks].join(', ')}`,
    ];
  }
}
