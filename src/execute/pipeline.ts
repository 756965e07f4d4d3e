import type { CapArg } from '../caps/cap.js';
import { type Failure, toFailure } from '../events/failure.js';
import type { Target } from '../plan/machine.js';
import { type Argument, Invocation, type Watcher } from '../relay/invocation.js';
import type { Seat } from '../relay/seat.js';
import type { Switch } from '../relay/switch.js';
import type { Flow } from '../stream/flow.js';
import { LiveReference } from '../stream/live-selector.js';
import { cancellation, Scope } from '../stream/scope.js';
import { isWhole, materialize, type Whole } from '../stream/value.js';
import { OPAQUE } from '../wire/chunks.js';
import { protocolError } from '../wire/frame.js';
import { FeedCloser } from './feed-closer.js';
import { type ChainCall, type ChainRun, RunFailure, type RunOutcome } from './runtime.js';
import type { StepMeter } from './step-meter.js';
import { wiringHead } from './wiring.js';

export const UNWANTED = cancellation('ABORTED', 'internal', 'its output is no longer wanted');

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

  async execute(seats: readonly Seat[]): Promise<RunOutcome> {
    try {
      let input = this.run.main;
      for (const [position, seat] of seats.entries()) input = this.open(seat, position, input);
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
    }
  }

  /** Returns the hop to the next step. */
  private open(seat: Seat, position: number, input: Argument | undefined): Flow | undefined {
    const { call, scope } = this;
    scope.throwIfCancelled();
    const meter = call.meters[position] as StepMeter;
    const feed = position === 0 ? call.feed : undefined;
    const flow = input && !(input instanceof LiveReference) && !isWhole(input) ? input : undefined;
    let unwanted = false;
    const fail = (failure: unknown): void => {
      if (unwanted || scope.reason !== undefined) return;
      this.blamed = position;
      scope.fail(toFailure(failure).with({ step: meter.step.name }));
    };
    const { clock } = this.relay.settings;
    const meta = wiringHead(call, position, position + 1);
    const watcher = this.watcher(position, fail);
    const invocation = new Invocation(seat, watcher, clock, !!feed, meta && { meta });
    const { request, cap } = invocation;
    const closer = feed && new FeedCloser(invocation, feed, clock);
    scope.onCancel((reason) => request.cancel(reason));

    const args = new Map<CapArg, Argument>(this.run.args[position]);
    if (input !== undefined && cap.mainArg) args.set(cap.mainArg, input);
    const fed = invocation.sendAll(args).then(() => {
      request.endInput();
      closer?.inputSent();
    });
    scope.spawn(fed.catch(fail));
    const done = (): void => {
      if (scope.reason !== undefined) return;
      flow?.close();
      feed?.end();
      call.progress(position, 1);
      meter.count('done');
    };
    scope.spawn(request.ended.then(done, done));

    const isLast = position === call.meters.length - 1;
    const { targets } = meter.step;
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
      scope.spawn(this.collect(index, target, storable(take(target)), invocation).catch(fail));
    }
  }

  private async collect(
    index: number,
    target: Target,
    flow: Flow,
    from: Invocation,
  ): Promise<void> {
    const reader = this.call.liveReader(target);
    if (reader !== undefined) return this.scope.race(reader(flow));
    const whole = await materialize(flow, this.relay.settings.folder);
    if (from.fired(target.output)) this.outputs[index] = whole;
  }

  private watcher(position: number, fail: (failure: Failure) => void): Watcher {
    const meter = this.call.meters[position] as StepMeter;
    return {
      fail,
      turn: (busy) => meter.turn(busy),
      moved: (items, bytesIn, bytesOut) => meter.moved(items, bytesIn, bytesOut),
      log: ({ level, message, progress }) => {
        if (progress === undefined) meter.log(level, message);
        else this.call.progress(position, progress);
      },
    };
  }
}

/** Only bytes and text can be kept. */
function storable(flow: Flow): Flow {
  const read = flow.read.bind(flow);
  flow.read = async () => {
    const items = await read();
    if (items?.some(({ meta }) => meta === OPAQUE)) {
      throw protocolError('it sent a CBOR value that is neither bytes nor text');
    }
    return items;
  };
  return flow;
}
