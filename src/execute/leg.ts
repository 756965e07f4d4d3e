import { toFailure } from '../events/failure.js';
import type { Target } from '../plan/machine.js';
import { Invocation } from '../relay/invocation.js';
import type { KeptOutput } from '../relay/kept-output.js';
import type { OutputFlow } from '../relay/output-flow.js';
import type { Argument } from '../relay/request-input.js';
import type { Seat } from '../relay/seat.js';
import type { Clock } from '../stream/clock.js';
import type { Flow } from '../stream/flow.js';
import { LiveReference } from '../stream/live-selector.js';
import { type Scope, UNWANTED } from '../stream/scope.js';
import { isWhole, type Value, type Whole } from '../stream/value.js';
import { andThen, type Pending } from '../stream/waiting.js';
import { FeedCloser } from './feed-closer.js';
import type { FeedTicket } from './feed-control.js';
import { sendStages } from './fused-request.js';
import { cancelWith } from './jobs.js';
import type { Stretch } from './route.js';
import type { ChainCall, ChainRun } from './runtime.js';
import type { StepMeter } from './step-meter.js';
import { StretchWatcher } from './stretch-watcher.js';

/** What the legs of one run of a chain share. */
export interface Journey {
  readonly call: ChainCall;
  readonly run: ChainRun;
  readonly scope: Scope;
  readonly clock: Clock;
  /** The last step's targets that are read whole. */
  readonly outputs: (Whole | undefined)[];
  /** The position of the step that failed. */
  blamed: number;
}

/** The request that takes one run through one stretch. It is a task of the journey's scope. */
export class Leg {
  /** The input of the next leg, if there is one. */
  hop: Flow | undefined;
  private readonly watcher: StretchWatcher;
  private readonly invocation: Invocation;
  private readonly targets: readonly Target[];
  /** The input, if it comes from a producer that is still at work. */
  private readonly flow: Flow | undefined;
  private readonly feed: FeedTicket | undefined;
  private readonly closer: FeedCloser | undefined;
  private readonly kept: (KeptOutput | undefined)[] = [];
  private readers: number;
  private unwanted = false;

  constructor(
    private readonly journey: Journey,
    private readonly stretch: Stretch,
    seat: Seat,
    private readonly input: Argument | undefined,
  ) {
    const { call, clock } = journey;
    const { step } = call.meters[stretch.to - 1] as StepMeter;
    this.targets = step.targets;
    this.readers = step.targets.length;
    this.feed = stretch.from === 0 ? call.feed : undefined;
    this.flow = input && !(input instanceof LiveReference) && !isWhole(input) ? input : undefined;
    this.flow?.holdBack?.(true);
    const { extended } = seat.connection.session.link.terms;
    this.watcher = new StretchWatcher(call, stretch, this.fail, extended);
    const { head } = this.watcher;
    const extension = head && { meta: head, cap: step.cap };
    this.invocation = new Invocation(seat, this.watcher, clock, !!this.feed, extension);
    this.invocation.request.job = journey;
    this.invocation.input.opensAtOnce =
      call.mayStarve &&
      call.meters
        .slice(stretch.from, stretch.to)
        .some((it) => it.step.cap.metadata.ends === 'early');
    this.closer = this.feed && new FeedCloser(this.invocation, this.feed, clock);
  }

  start(): void {
    const { invocation, journey } = this;
    const { call, scope } = journey;
    if (this.stretch.to < call.meters.length) this.hop = this.flowOf(this.targets[0] as Target);
    else for (const target of this.targets) this.kept.push(this.deliver(target));
    this.watcher.opened();
    scope.hold();
    invocation.lifetime.onCancel(() => {
      this.ended();
      scope.letGo();
    });
    const isAlone = this.stretch.to - this.stretch.from === call.meters.length;
    cancelWith(scope, invocation, call, isAlone && this.flow === undefined && !this.feed);
    try {
      const sent = andThen(this.send(), () => {
        invocation.request.endInput();
        this.closer?.inputSent();
      });
      if (sent) scope.spawn(sent.catch(this.fail));
    } catch (thrown) {
      this.fail(thrown);
    }
  }

  private send(): Pending {
    const { invocation, input, stretch } = this;
    const { run } = this.journey;
    if (this.watcher.isFused) return sendStages(invocation, run.args, stretch, input as Value);
    const others = run.args[stretch.from];
    const { cap } = invocation;
    return invocation.input.sendAll(
      cap,
      (arg) => (arg === cap.mainArg && input) || others?.get(arg),
    );
  }

  /** Hands a target to whoever reads it as it comes, or else keeps it. */
  private deliver(target: Target): KeptOutput | undefined {
    const { call, scope } = this.journey;
    const reader = call.liveReader(target);
    if (reader === undefined) return this.invocation.keep(target.output);
    const output = this.flowOf(target);
    output.isStored = true;
    // Closed only once it is read no more, since a closed flow looks complete.
    const read = reader(output)
      .catch(this.fail)
      .finally(() => output.close());
    scope.spawn(scope.race(read));
  }

  private flowOf({ output }: Target): OutputFlow {
    return this.invocation.output(output, () => this.readerLeft());
  }

  private readerLeft(): void {
    // A bounded step is left to finish, so that its audit never depends on timing.
    const mayNotEnd = this.flow ?? this.feed ?? this.targets.some(({ output }) => output.streaming);
    if (--this.readers > 0 || !mayNotEnd) return;
    this.unwanted = true;
    if (this.closer) this.closer.abandon(UNWANTED);
    else this.invocation.request.cancel(UNWANTED);
  }

  private ended(): void {
    const { scope, outputs } = this.journey;
    this.watcher.closed();
    try {
      if (scope.reason !== undefined) return;
      for (const kept of this.kept) outputs.push(kept?.take());
      this.flow?.close();
      this.feed?.end();
      this.watcher.complete();
    } catch (thrown) {
      this.fail(thrown);
    } finally {
      for (const kept of this.kept) kept?.discard();
    }
  }

  private readonly fail = (thrown: unknown): void => {
    const { journey } = this;
    if (this.unwanted || journey.scope.reason !== undefined) return;
    journey.blamed = this.watcher.blamed;
    const meter = journey.call.meters[journey.blamed];
    const failure = toFailure(thrown).with({ step: meter?.step.name });
    // Now, before its seat goes to the next run.
    meter?.holdBack(failure);
    journey.scope.fail(failure);
  };
}
