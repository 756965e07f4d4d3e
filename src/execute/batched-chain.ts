import { type Failure, toFailure } from '../events/failure.js';
import type { Seat } from '../relay/seat.js';
import type { ReadonlyLoad } from '../stream/load.js';
import { Scope } from '../stream/scope.js';
import type { Whole } from '../stream/value.js';
import { BatchRequest } from './batch-request.js';
import { type CartridgeRuntime, isDeath, type Pin } from './cartridge-runtime.js';
import { joinParts, type Part, releaseColumn, retainColumn, slicePart } from './column.js';
import type { Stretch } from './route.js';
import { type ChainCall, type ChainRun, RunFailure, settleOne } from './runtime.js';

/** Takes a call's runs through the stretches of its chain, many to a request. */
export class BatchedChain {
  private readonly scope: Scope;
  private readonly stretches: readonly Stretch[];

  constructor(
    private readonly runtime: CartridgeRuntime,
    private readonly call: ChainCall,
    private readonly args: ChainRun['args'],
  ) {
    this.scope = new Scope(call.scope);
    this.stretches = runtime.routeOf(call.chain).stretches;
  }

  async run(mains: ReadonlyLoad, pins: readonly Pin[]): Promise<void> {
    const { call, scope } = this;
    for (const [pin, part] of groupByPin({ runs: call.runs.indices, values: mains }, pins)) {
      if (!(pin instanceof RunFailure)) {
        const request = (): Promise<void> => this.request(this.stretches[0]!, part, pin);
        scope.spawn(this.runtime.behindReruns(call, pin, request));
      } else call.settle(part.runs, pin);
    }
    await scope.join();
  }

  /** Runs that have passed a stretch go on together, whatever keeps the rest. */
  private advance(past: Stretch, passed: Part): void {
    const { call, scope } = this;
    const next = this.stretches.find(({ from }) => from === past.to);
    if (scope.reason === undefined) {
      if (next !== undefined) scope.spawn(this.request(next, passed));
      else if (call.chain.steps.at(-1)?.step.targets.length !== 1) call.settle(passed.runs, []);
      else return call.settle(passed.runs, [passed.values]);
    }
    releaseColumn(passed.values);
  }

  /** The part's values stay the caller's. */
  private async request(stretch: Stretch, part: Part, pin?: number): Promise<void> {
    retainColumn(part.values);
    try {
      const seats = await this.runtime.admit(this.call, stretch, pin, part.runs.length);
      if (seats instanceof RunFailure) this.call.settle(part.runs, seats);
      else await this.perform(stretch, part, seats[0]!, pin !== undefined);
    } finally {
      releaseColumn(part.values);
    }
  }

  private async perform(stretch: Stretch, part: Part, seat: Seat, inOrder: boolean): Promise<void> {
    const { call, runtime, scope } = this;
    const { runs } = part;
    const passed: Part[] = [];
    const caughtUp = (): void => {
      if (passed.length > 0) this.advance(stretch, joinParts(passed.splice(0)));
    };
    const prefetch = (batches: number): void => {
      if (runtime.routeOf(call.chain).crews[stretch.from]?.setPrefetch(batches))
        runtime.relay.review();
    };
    const inputs = { args: this.args, mains: part.values as ReadonlyLoad, inOrder };
    const request = new BatchRequest(runtime.relay, call, stretch, inputs, {
      // A function that waits leaves its worker free for more.
      waits: () => prefetch(0),
      succeeded: (from, values) => {
        if (values.length > 0)
          passed.push({ runs: runs.slice(from, from + values.length), values });
      },
      failed: (at, failure, stage) =>
        call.settle([runs[at]!], new RunFailure(failure, stretch.from + stage)),
      caughtUp,
      measured: (...figures) => {
        stretch.sizer.measured(...figures);
        prefetch(stretch.sizer.prefetch);
      },
      handedBack: (from) => {
        // Whatever made it slow may be common, so the rest goes on in small parts.
        const size = Math.min(stretch.sizer.size, Math.ceil((runs.length - from) / 16));
        for (let at = from; at < runs.length; at += size) {
          scope.spawn(this.request(stretch, slicePart(part, at, at + size)));
        }
      },
    });
    try {
      await request.execute(seat);
    } catch (thrown) {
      caughtUp();
      call.scope.throwIfCancelled();
      await this.recover(runs.slice(request.ended, request.limit), toFailure(thrown), stretch);
    }
  }

  /** The request failed as a whole, so nobody knows which of these runs is to blame. */
  private async recover(runs: readonly number[], cause: Failure, { from }: Stretch): Promise<void> {
    const { call, runtime } = this;
    if (!call.isolatesDeaths || (!isDeath(cause) && runs.length <= 1)) {
      const failure = runs.length > 1 ? cause.with({ shared: true }) : cause;
      return call.settle(runs, new RunFailure(failure, from));
    }
    for (const run of runs) {
      for (const meter of call.meters.slice(0, from)) meter.count('done', -1);
      settleOne(call, run, await runtime.runOne(call, call.runs.get(run), 'alone'));
    }
  }
}

/** The runs by the worker that they must go to. */
function groupByPin(all: Part, pins: readonly Pin[]): Map<Pin, Part> {
  if (pins.length === 0) return new Map([[undefined, all]]);
  const groups = new Map<Pin, { runs: number[]; values: (Whole | undefined)[] }>();
  pins.forEach((pin, at) => {
    if (!groups.has(pin)) groups.set(pin, { runs: [], values: [] });
    groups.get(pin)!.runs.push(all.runs[at]!);
    groups.get(pin)!.values.push(all.values.at(at));
  });
  return groups;
}
