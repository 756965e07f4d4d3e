import { type Failure, toFailure } from '../events/failure.js';
import type { Seat } from '../relay/seat.js';
import type { ReadonlyLoad } from '../stream/load.js';
import { Scope } from '../stream/scope.js';
import type { Whole } from '../stream/value.js';
import { deferred, ignore } from '../stream/waiting.js';
import { BatchRequest } from './batch-request.js';
import { TARGET_BYTES } from './batch-sizer.js';
import { type CartridgeRuntime, isDeath, type Pin } from './cartridge-runtime.js';
import { joinParts, type Part, releaseColumn, retainColumn, slicePart } from './column.js';
import { putAside } from './put-aside.js';
import type { Stretch } from './route.js';
import { type ChainCall, type ChainRun, RunFailure, settleOne } from './runtime.js';

/** A batch is cut to give half of this. It gives more only if results have grown since. */
const MOST_IN_MEMORY = 2 * TARGET_BYTES;

/** Takes a call's runs through the stretches of its chain, many to a request. */
export class BatchedChain {
  private readonly scope: Scope;
  private readonly stretches: readonly Stretch[];
  /** The bytes that each has given. */
  private readonly given = new Map<Stretch, number>();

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
      if (pin instanceof RunFailure) call.settle(part.runs, pin);
      else scope.spawn(this.request(this.stretches[0]!, part, pin));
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
  private async request(
    stretch: Stretch,
    part: Part,
    pin?: number,
    onWait = ignore,
  ): Promise<void> {
    retainColumn(part.values);
    try {
      const seats = await this.runtime.admit(this.call, stretch, pin, part.runs.length);
      if (seats instanceof RunFailure) this.call.settle(part.runs, seats);
      else await this.perform(stretch, part, seats[0]!, pin !== undefined, onWait);
    } finally {
      releaseColumn(part.values);
    }
  }

  private async perform(
    stretch: Stretch,
    part: Part,
    seat: Seat,
    inOrder: boolean,
    onWait: () => void,
  ): Promise<void> {
    const { call, runtime, scope } = this;
    const { runs } = part;
    const passed: Part[] = [];
    const caughtUp = (): void => {
      if (passed.length > 0) this.advance(stretch, joinParts(passed.splice(0)));
    };
    const crew = runtime.routeOf(call.chain).crews[stretch.from]!;
    const isFarmed = call.chain.steps[stretch.from]?.farm !== undefined;
    const prefetch = (batches: number): void => {
      if (crew.setPrefetch(batches)) runtime.relay.review();
    };
    const inputs = { args: this.args, mains: part.values as ReadonlyLoad, inOrder };
    const request = new BatchRequest(runtime.relay, call, stretch, inputs, {
      // A function that waits leaves its worker free for more.
      waits: () => {
        stretch.sizer.waits = true;
        prefetch(0);
        onWait();
      },
      succeeded: (from, values) => {
        if (values.length === 0) return;
        passed.push({
          runs: runs.slice(from, from + values.length),
          values: this.isSwollen(stretch) ? putAside(values, runtime.folder) : values,
        });
      },
      failed: (at, failure, stage) =>
        call.settle([runs[at]!], new RunFailure(failure, stretch.from + stage)),
      caughtUp,
      measured: (count, ms, bytesOut) => {
        this.given.set(stretch, (this.given.get(stretch) ?? 0) + bytesOut);
        stretch.sizer.measured(count, ms, bytesOut);
        prefetch(stretch.sizer.prefetch);
        if (!isFarmed && crew.noteBatch(count, ms)) runtime.relay.reinforce(crew);
      },
      handedBack: (from) =>
        scope.spawn(this.sendAgain(stretch, slicePart(part, from, runs.length))),
    });
    try {
      await request.execute(seat);
    } catch (thrown) {
      caughtUp();
      call.scope.throwIfCancelled();
      await this.recover(runs.slice(request.ended, request.limit), toFailure(thrown), stretch);
    }
  }

  /** Whatever made a request hand these back may be common, so they go on in small parts. */
  private async sendAgain(stretch: Stretch, rest: Part): Promise<void> {
    const { scope } = this;
    const size = Math.min(stretch.sizer.size, Math.ceil(rest.runs.length / 16));
    retainColumn(rest.values);
    try {
      for (let at = 0; at < rest.runs.length; at += size) {
        const waits = deferred();
        const request = this.request(stretch, slicePart(rest, at, at + size), undefined, () =>
          waits.resolve(),
        );
        scope.spawn(request);
        // All at once, their large results would be under way together.
        if (this.isSwollen(stretch)) await scope.race(Promise.race([request, waits.promise]));
      }
    } finally {
      releaseColumn(rest.values);
    }
  }

  private isSwollen(stretch: Stretch): boolean {
    return (this.given.get(stretch) ?? 0) > MOST_IN_MEMORY;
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
