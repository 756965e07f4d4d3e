import type { CapArg } from '../caps/cap.js';
import { toFailure } from '../events/failure.js';
import type { Target } from '../plan/machine.js';
import { type Argument, Invocation } from '../relay/invocation.js';
import type { Seat } from '../relay/seat.js';
import type { Switch } from '../relay/switch.js';
import type { Flow } from '../stream/flow.js';
import { LiveReference } from '../stream/live-selector.js';
import { Scope, UNWANTED } from '../stream/scope.js';
import { flowOf, isWhole, materialize, type Value, type Whole } from '../stream/value.js';
import { isOpaque } from '../wire/chunks.js';
import { protocolError } from '../wire/frame.js';
import { FeedCloser } from './feed-closer.js';
import { fusedHead, sendStages } from './fused-request.js';
import type { Stretch } from './route.js';
import { type ChainCall, type ChainRun, RunFailure, type RunOutcome } from './runtime.js';
import type { StepMeter } from './step-meter.js';
import { StretchWatcher } from './stretch-watcher.js';
import { wiringHead } from './wiring.js';

/** One run of a chain as open requests, each reading the main output of the one before it. */
export class Pipeline {
  private readonly scope: Scope;
  private readonly outputs: (Whole | undefined)[] = [];
  private blamed = 0;

  constructor(
    private readonly relay: Switch,
    private readonly call: ChainCall,
    private readonly run: ChainRun,
  ) {
    this.scope = new Scope(call.scope);
  }

  async execute(stretches: readonly Stretch[], seats: readonly Seat[]): Promise<RunOutcome> {
    const hops: (Flow | undefined)[] = [];
    try {
      for (const [at, stretch] of stretches.entries()) {
        hops.push(this.open(stretch, seats[at] as Seat, hops.at(-1) ?? this.run.main));
      }
    } catch (thrown) {
      this.scope.fail(thrown);
    }
    try {
      await this.scope.join();
      return this.outputs;
    } catch (thrown) {
      for (const output of this.outputs) output?.release();
      this.call.scope.throwIfCancelled();
      return new RunFailure(toFailure(thrown), this.blamed);
    } finally {
      for (const seat of seats) seat.release();
      for (const hop of hops) hop?.close();
    }
  }

  /** Returns the hop to the next stretch. */
  private open(stretch: Stretch, seat: Seat, input: Argument | undefined): Flow | undefined {
    const { call, scope } = this;
    scope.throwIfCancelled();
    const { step } = call.meters[stretch.to - 1] as StepMeter;
    const feed = stretch.from === 0 ? call.feed : undefined;
    const flow = input && !(input instanceof LiveReference) && !isWhole(input) ? input : undefined;
    flow?.holdBack?.(true);
    let unwanted = false;
    const fail = (failure: unknown): void => {
      if (unwanted || scope.reason !== undefined) return;
      this.blamed = watcher.blamed;
      scope.fail(toFailure(failure).with({ step: call.meters[this.blamed]?.step.name }));
    };
    const watcher = new StretchWatcher(
      call,
      stretch,
      fail,
      seat.connection.session.link.terms.extended,
    );
    const { clock } = this.relay.settings;
    const isFused = stretch.to - stretch.from > 1;
    const head = isFused ? fusedHead(call, stretch) : wiringHead(call, stretch.from, stretch.to);
    const meta = watcher.isTimed ? { ...head, timed: true } : head;
    const invocation = new Invocation(
      seat,
      watcher,
      clock,
      !!feed,
      meta && { meta, cap: step.cap },
    );
    const { request, cap } = invocation;
    const meters = call.meters.slice(stretch.from, stretch.to);
    const ends = meters.map((meter) => meter.serve(meters));
    invocation.lifetime.onCancel(() => ends.forEach((end) => end(1)));
    const closer = feed && new FeedCloser(invocation, feed, clock);
    scope.onCancel((reason) => request.cancel(reason));

    const args = new Map<CapArg, Argument>(this.run.args[stretch.from]);
    if (input !== undefined && cap.mainArg) args.set(cap.mainArg, input);
    const sent = isFused
      ? sendStages(invocation, this.run, stretch, flowOf(input as Value))
      : invocation.sendAll(args);
    const fed = sent.then(() => {
      request.endInput();
      closer?.inputSent();
    });
    scope.spawn(fed.catch(fail));
    const done = (): void => {
      if (scope.reason !== undefined) return;
      flow?.close();
      feed?.end();
      watcher.complete();
    };
    scope.spawn(request.ended.then(done, done));

    const isLast = stretch.to === call.meters.length;
    const { targets } = step;
    let wanted = targets.length;
    const take = ({ output }: Target): Flow =>
      invocation.output(output, () => {
        // A bounded step is left to finish, so that its audit never depends on timing.
        const mayNotEnd =
          flow !== undefined || feed || targets.some((each) => each.output.streaming);
        if (--wanted > 0 || !mayNotEnd) return;
        unwanted = true;
        if (closer) closer.abandon(UNWANTED);
        else request.cancel(UNWANTED);
      });
    if (!isLast) return take(targets[0] as Target);
    for (const [index, target] of targets.entries()) {
      const output = storable(take(target));
      const reader = call.liveReader(target);
      // Closed only once it is read no more, since a closed flow looks complete.
      const read = (reader?.(output) ?? this.collect(index, target, output, invocation))
        .catch(fail)
        .finally(() => output.close());
      scope.spawn(reader ? scope.race(read) : read);
    }
  }

  private async collect(
    index: number,
    target: Target,
    flow: Flow,
    from: Invocation,
  ): Promise<void> {
    const whole = await materialize(flow, this.relay.settings.folder);
    if (from.fired(target.output)) this.outputs[index] = whole;
  }
}

/** Only bytes and text can be kept. */
function storable(flow: Flow): Flow {
  const read = flow.read.bind(flow);
  flow.read = async () => {
    const items = await read();
    if (items?.some(isOpaque)) {
      throw protocolError('it sent a CBOR value that is neither bytes nor text');
    }
    return items;
  };
  return flow;
}
