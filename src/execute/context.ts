import type { Emit, ItemPlace } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import { ownSteps } from '../plan/layout/liveness.js';
import { nodesMadeBy, type Step } from '../plan/machine.js';
import type { MachinePlan, MapUnit, PlannedOutput, Unit } from '../plan/plan.js';
import { KeyedMutex } from '../async/keyed-mutex.js';
import { Scope } from '../async/scope.js';
import { FeedControl } from './feed-control.js';
import { RunArgumentLedger } from './ledger.js';
import { Gates } from './gates.js';
import { Budget, maxWorkersIn } from './map/window.js';
import { Meters } from './meters.js';
import type { ItemAddress, ExecuteOptions, MapOutcome, PlanTerminal } from './options.js';
import type { EngineRuntime } from './runtime.js';
import { FAILURES_KEPT, type StepMeter } from './step-meter.js';

interface MapTally extends MapOutcome {
  completed: number;
  dropped: number;
  readonly failures: MapOutcome['failures'][number][];
}

/** What all the parts of one run share, and its record so far. */
export class RunContext {
  readonly scope = new Scope();
  readonly ledger: RunArgumentLedger;
  readonly feeds: FeedControl;
  readonly meters: Meters;
  readonly budget: Budget;
  /** Keeps batches in order as they enter a chain whose items are dealt to workers. */
  readonly dealing = new KeyedMutex<Unit>();
  readonly maps = new Map<MapUnit, MapTally>();
  /** Step names may repeat, so a failure's own step is noted here. */
  readonly culprits = new WeakMap<Failure, StepMeter>();
  /** Some failure may cost only its own item: the run has `--keep-going`, or a step has `on_error=absent`. */
  readonly toleratesFailures: boolean;
  /** How many failures were dropped or tolerated. */
  tolerated = 0;
  /** The names of the steps whose failures were dropped or tolerated. */
  readonly blamed = new Set<string | undefined>();
  readonly gates = new Gates(this);
  private readonly deliveries = new Map<string, (readonly Buffer[])[]>();
  private readonly absent = new Set<string>();

  constructor(
    readonly plan: MachinePlan,
    readonly runtime: EngineRuntime,
    readonly options: ExecuteOptions,
  ) {
    this.toleratesFailures =
      plan.mapFailure === 'DropItem' ||
      plan.machine.steps.some(({ policy }) => policy.onError === 'absent');
    this.ledger = options.ledger ?? new RunArgumentLedger(plan);
    this.feeds = options.feeds ?? new FeedControl(runtime.clock);
    this.meters = new Meters(plan, options, runtime.clock, this.emit);
    this.budget = new Budget(options.jobs ?? 0, maxWorkersIn(plan.root));
  }

  /** A listener that throws fails the run, and does not unwind whoever happened to emit. */
  readonly emit: Emit = (event) => {
    try {
      this.options.onEvent?.(event);
    } catch (thrown) {
      this.scope.fail(thrown);
    }
  };

  /** A pass of a map has begun, with this many rows if that is known. */
  expect(map: MapUnit, length: number | undefined): void {
    if (length === undefined) return;
    for (const step of ownSteps(map)) {
      const { runs } = this.meters.of(step);
      runs.total = (runs.total ?? 0) + length;
    }
  }

  skip(step: Step, absent: readonly string[], where: ItemPlace): void {
    const meter = this.meters.of(step);
    for (const node of absent) meter.absent.add(node);
    meter.count('skipped');
    this.emit({ type: 'skipped', ...meter.identity, ...where, absent });
  }

  drop(map: MapUnit, address: ItemAddress, failure: Failure, where: ItemPlace): void {
    const outcome = this.outcomeOf(map);
    outcome.dropped++;
    if (outcome.failures.length < FAILURES_KEPT) outcome.failures.push({ address, failure });
    const meter = this.culpritOf(failure) ?? this.meters.of(map.steps[0] as Step);
    this.emit({ type: 'dropped', ...meter.identity, ...where, failure });
    this.tolerate(failure);
  }

  dropResult({ name }: PlannedOutput, failure: Failure): void {
    if (this.plan.mapFailure !== 'DropItem') throw failure;
    const step = this.plan.machine.steps.find((each) => nodesMadeBy(each).includes(name))!;
    const { item, source } = failure;
    this.emit({ type: 'dropped', ...this.meters.of(step).identity, item, source, failure });
    this.tolerate(failure.with({ step: step.name }));
  }

  /** Counts a failure that the run goes on from, and ends the run if that is one too many. */
  tolerate(failure: Failure): void {
    const { maxFailures = Infinity } = this.options;
    this.blamed.add(failure.step);
    if (++this.tolerated <= maxFailures) return;
    const counted = this.tolerated === 1 ? '1 failure is' : `${this.tolerated} failures are`;
    this.scope.fail(
      failure.with({
        kind: 'TooManyFailures',
        message: `${counted} more than --max-failures ${maxFailures} allows`,
        context: [`the last one: ${failure.message}`, ...failure.context],
      }),
    );
  }

  culpritOf(failure: Failure): StepMeter | undefined {
    const named = (): Step | undefined =>
      this.plan.machine.steps.find((s) => s.name === failure.step);
    const step = this.culprits.get(failure)?.step ?? named();
    return step && this.meters.of(step);
  }

  outcomeOf(map: MapUnit): MapTally {
    let outcome = this.maps.get(map);
    if (outcome === undefined) {
      const over = map.sources.flat().map(({ node }) => node);
      this.maps.set(map, (outcome = { over, completed: 0, dropped: 0, failures: [] }));
    }
    return outcome;
  }

  /** `position` is that of the delivery's file, since files finish in any order. */
  collected({ name }: PlannedOutput, values: readonly Buffer[], position: number): void {
    const deliveries = this.deliveries.get(name) ?? [];
    deliveries[position] = values;
    this.deliveries.set(name, deliveries);
  }

  get terminals(): Map<string, PlanTerminal> {
    const terminalOf = (name: string): PlanTerminal => {
      const values = this.deliveries.get(name)?.flat();
      if (values !== undefined) return { kind: 'Collected', values };
      return { kind: this.absent.has(name) ? 'NotProduced' : 'Written' };
    };
    return new Map(this.plan.outputs.map(({ name }) => [name, terminalOf(name)]));
  }

  notProduced({ name, type }: PlannedOutput): void {
    this.absent.add(name);
    this.emit({ type: 'not_produced', output: name, urn: type.toString() });
  }
}
