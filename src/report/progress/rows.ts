import type { StepEvent, StepState } from '../../events/events.js';
import type { MapUnit } from '../../plan/plan.js';
import { systemClock } from '../../async/clock.js';
import type { RunState } from '../run-state.js';
import { mapsOfSteps } from '../plan-walk.js';
import type { StepInfo, RunInfo } from '../summary.js';
import { counted, duration, withCommas, rate, size } from '../format.js';
import { Speed } from './speed.js';

/** The progress of one step or feed. A field that does not apply is empty. */
export interface ProgressRow {
  readonly name: string;
  readonly state: StepState | 'feed' | 'ended';
  /** From 0 to 1, if the end is known. */
  readonly fraction: number | undefined;
  readonly count: string;
  readonly rate: string;
  readonly left: string;
  readonly remarks: string;
}

const BLANK = { fraction: undefined, count: '', rate: '', left: '', remarks: '' };

/** Formats the run's state as progress rows. */
export class RowBuilder {
  private readonly speeds = new Map<string, Speed>();
  private readonly mapped: ReadonlyMap<StepInfo, MapUnit>;
  private readonly producers: ReadonlyMap<string, StepInfo>;

  constructor(
    private readonly runInfo: Pick<RunInfo, 'plan' | 'steps' | 'began'>,
    private readonly runState: RunState,
  ) {
    const { plan } = runInfo;
    this.mapped = plan ? mapsOfSteps(plan.root) : new Map();
    const single = plan?.machine.steps.filter(({ targets }) => targets.length === 1) ?? [];
    this.producers = new Map(
      single.filter((step) => !this.mapped.has(step)).map((step) => [step.name, step]),
    );
  }

  stateOf({ index }: StepInfo): StepState {
    return this.runState.steps.get(index)?.state ?? 'waiting';
  }

  ofFeed(name: string): ProgressRow {
    const { items = 0, bytes = 0, ended } = this.runState.received.get(name) ?? {};
    const speed = ended
      ? undefined
      : this.speedOf(`feed ${name}`, items || bytes, this.runInfo.began);
    return { ...BLANK, name, state: ended ? 'ended' : 'feed', ...amount(items, bytes, speed) };
  }

  ofStep(step: StepInfo): ProgressRow {
    const event = this.runState.steps.get(step.index);
    const row = { ...BLANK, name: step.name, state: this.stateOf(step) };
    if (event === undefined || event.runs.started + event.runs.skipped === 0) return row;
    const { state, runs } = event;
    const map = this.mapped.get(step);
    const ended = runs.done + runs.failed + runs.skipped;
    const length = map && runs.total === undefined ? this.lengthOf(map) : undefined;
    const progress = this.progressOf(step);
    const total = map && (runs.total ?? length);
    const isKnown = progress > 0 || total !== undefined;
    const pace = isKnown ? this.speedOfStep('progress', progress, event) : undefined;
    return {
      ...row,
      ...(map ? this.ofCalls(event, ended, total) : this.ofOutput(step, event)),
      fraction: isKnown && (state === 'running' || progress === 1) ? progress : undefined,
      left:
        pace && progress < 1 && ended !== total
          ? `${duration(Math.ceil((1 - progress) / pace))} left`
          : '',
      remarks: this.runState.remarksOn(event).join(', '),
    };
  }

  /** From 0 to 1. Each step has an equal share. */
  ofRun(): number {
    const { steps } = this.runInfo;
    return steps.reduce((sum, step) => sum + this.progressOf(step), 0) / steps.length;
  }

  private progressOf(step: StepInfo): number {
    const { runs, progress = 0 } = this.runState.steps.get(step.index) ?? {};
    const map = this.mapped.get(step);
    const length = map && runs && runs.total === undefined ? this.lengthOf(map) : undefined;
    return runs && length
      ? Math.min(1, (runs.done + runs.failed + runs.skipped) / length)
      : progress;
  }

  /** A map that takes its items as they come has a known length once the last has been made. */
  private lengthOf({ sources, body }: MapUnit): number | undefined {
    const node = body.depth === 1 ? (sources[0]?.[0]?.node ?? '') : '';
    const input = this.runState.received.get(node);
    const made = this.runState.steps.get(this.producers.get(node)?.index ?? -1);
    if (made?.state === 'done') return made.statistics.itemsOut || undefined;
    return input?.ended ? input.items : undefined;
  }

  private ofCalls(
    event: StepEvent,
    ended: number,
    total: number | undefined,
  ): Pick<ProgressRow, 'count' | 'rate'> {
    const speed = ended === total ? undefined : this.speedOfStep('runs', ended, event);
    const count =
      total === undefined ? counted(ended, 'item') : `${withCommas(ended)}/${withCommas(total)}`;
    return { count, rate: speed ? rate(speed) : '' };
  }

  /** A step that runs once is measured by what it gives, or until then by what it takes. */
  private ofOutput(
    { cap, isSource }: StepInfo,
    event: StepEvent,
  ): Pick<ProgressRow, 'count' | 'rate'> {
    const { itemsOut, bytesIn, bytesOut } = event.statistics;
    if (cap === undefined) {
      const items = isSource ? itemsOut : event.runs.done;
      return amount(items, 0, this.speedOfStep('items', items, event));
    }
    if (cap.mainOutput?.isSequence && (itemsOut > 0 || cap.mainOutput.streaming)) {
      return amount(itemsOut, 0, this.speedOfStep('items', itemsOut, event));
    }
    if (bytesOut > 0) return amount(0, bytesOut, this.speedOfStep('out', bytesOut, event));
    if (bytesIn === 0) return BLANK;
    const taken = amount(0, bytesIn, this.speedOfStep('in', bytesIn, event));
    return { ...taken, count: `${taken.count} in` };
  }

  private speedOfStep(of: string, count: number, { index, state }: StepEvent): number | undefined {
    if (state !== 'running') return undefined;
    return this.speedOf(`${of} ${index}`, count, this.runState.began.get(index) ?? 0);
  }

  private speedOf(key: string, count: number, began: number): number | undefined {
    const speed = this.speeds.get(key) ?? new Speed(began);
    this.speeds.set(key, speed);
    return speed.measure(count, systemClock.now());
  }
}

function amount(items: number, bytes: number, speed = 0): Pick<ProgressRow, 'count' | 'rate'> {
  if (bytes > 0) return { count: size(bytes), rate: speed ? `${size(Math.round(speed))}/s` : '' };
  return { count: counted(items, 'item'), rate: speed ? rate(speed) : '' };
}
