import { cutShort, type Emit } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import type { Step } from '../plan/machine.js';
import type { MachinePlan } from '../plan/plan.js';
import { Pool } from '../async/admission.js';
import type { Clock } from '../async/clock.js';
import { Throttle } from './throttle.js';
import type { ExecuteOptions, StepReport } from './options.js';
import { type MeterOwner, StepMeter } from './step-meter.js';

/** Every step's meter, and the `step` events that tell of them. */
export class Meters implements MeterOwner {
  readonly measured: boolean;
  private readonly meters: readonly StepMeter[];
  private readonly throttle: Throttle<StepMeter>;
  private progress = 0;
  private abortedBy: string | undefined;

  constructor(
    plan: MachinePlan,
    { jobs, measured = false }: ExecuteOptions,
    readonly clock: Clock,
    readonly emit: Emit,
  ) {
    this.measured = measured;
    this.throttle = new Throttle(clock, (meter) => this.report(meter));
    const mapped = new Set(
      plan.root.units.flatMap((unit) => (unit.kind === 'map' ? unit.steps : [])),
    );
    this.meters = plan.machine.steps.map((step) => {
      const gate = jobs !== undefined && mapped.has(step) ? new Pool('-j', jobs) : undefined;
      return new StepMeter(step, mapped.has(step), gate, this);
    });
  }

  of(step: Step): StepMeter {
    return this.meters[step.index] as StepMeter;
  }

  changed(meter: StepMeter, now = false): void {
    this.throttle.changed(meter, now);
  }

  advanced(share: number): void {
    this.progress += share;
  }

  /** Gives each step that has not finished its last state. */
  close(reason?: Failure): StepReport[] {
    const { state, abortedBy } = cutShort(reason);
    this.abortedBy = abortedBy;
    for (const meter of this.meters) {
      if (!meter.finished) meter.enter(meter.state === 'running' ? state : 'not run');
    }
    this.throttle.flush();
    return this.meters.flatMap((meter) => meter.report() ?? []);
  }

  private report(meter: StepMeter): void {
    const { identity, state, progress, runs, statistics } = meter;
    const runProgress = Math.min(1, Number((this.progress / this.meters.length).toFixed(9)));
    this.emit({
      type: 'step',
      ...identity,
      state,
      abortedBy: state === 'aborted' ? this.abortedBy : undefined,
      progress,
      runProgress,
      runs: { ...runs },
      statistics,
    });
  }
}
