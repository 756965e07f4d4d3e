import { type Failure, toFailure } from '../events/failure.js';
import type { Item } from '../stream/item.js';
import { Scope } from '../stream/scope.js';
import type { Whole } from '../stream/value.js';
import { BatchRequest } from './batch-request.js';
import { type CartridgeRuntime, isDeath, type Pin } from './cartridge-runtime.js';
import type { Stretch } from './route.js';
import { type ChainCall, type ChainRun, RunFailure, type RunOutcome } from './runtime.js';
import { releaseOutcome } from './runtime.js';

const NOTHING: RunOutcome = [];

/** Takes a call's runs through the stretches of its chain, many to a request. */
export class BatchedChain {
  private readonly outcomes: (RunOutcome | undefined)[];
  /** What each run gives its next stretch. */
  private readonly values: (Whole | undefined)[];

  constructor(
    private readonly runtime: CartridgeRuntime,
    private readonly call: ChainCall,
    private readonly pins: readonly Pin[],
  ) {
    this.values = call.runs.map(({ main }) => (main as Item).retain());
    this.outcomes = new Array<RunOutcome | undefined>(call.runs.length);
  }

  async run(): Promise<RunOutcome[]> {
    const { call, values, outcomes } = this;
    try {
      for (const stretch of this.runtime.routeOf(call.chain).stretches) {
        const scope = new Scope(call.scope);
        for (const [pin, runs] of this.openRuns(stretch)) {
          if (!(pin instanceof RunFailure)) scope.spawn(this.request(stretch, runs, scope, pin));
          else for (const run of runs) this.fail(run, pin.failure, 0);
        }
        await scope.join();
      }
    } catch (thrown) {
      for (const value of values) value?.release();
      outcomes.forEach(releaseOutcome);
      throw thrown;
    }
    const isTaken = call.chain.steps.at(-1)?.step.targets.length === 1;
    return values.map((value, run) => {
      if (!isTaken) value?.release();
      return outcomes[run] ?? (isTaken ? [value] : NOTHING);
    });
  }

  /** The runs that have not failed, by the worker that they must go to. */
  private openRuns({ from }: Stretch): Map<Pin, number[]> {
    const groups = new Map<Pin, number[]>();
    for (let run = 0; run < this.values.length; run++) {
      if (this.outcomes[run]) continue;
      const pin = from === 0 ? this.pins[run] : undefined;
      if (groups.get(pin)?.push(run) === undefined) groups.set(pin, [run]);
    }
    return groups;
  }

  private async request(
    stretch: Stretch,
    runs: readonly number[],
    scope: Scope,
    pin?: number,
  ): Promise<void> {
    const { call, runtime, values } = this;
    const seats = await runtime.admit(call, stretch, pin, runs.length);
    if (seats instanceof RunFailure) {
      for (const run of runs) this.fail(run, seats.failure, stretch.from);
      return;
    }
    const inputs = runs.map((run) => values[run] as Item);
    const settle = (at: number, value?: Whole): number => {
      const run = runs[at] ?? 0;
      values[run]?.release();
      values[run] = value;
      return run;
    };
    const prefetch = (batches: number): void => {
      if (runtime.routeOf(call.chain).crews[stretch.from]?.setPrefetch(batches))
        runtime.relay.review();
    };
    const request = new BatchRequest(runtime.relay, call, stretch, inputs, pin !== undefined, {
      // A function that waits leaves its worker free for more.
      waits: () => prefetch(0),
      succeeded: settle,
      failed: (at, failure, stage) => this.fail(settle(at), failure, stretch.from + stage),
      measured: (count, ms) => {
        stretch.sizer.measured(count, ms);
        prefetch(stretch.sizer.prefetch);
      },
      handedBack: (from) => {
        // Whatever made it slow may be common, so the rest goes on in small parts.
        const size = Math.min(stretch.sizer.size, Math.ceil((runs.length - from) / 16));
        for (let at = from; at < runs.length; at += size) {
          scope.spawn(this.request(stretch, runs.slice(at, at + size), scope));
        }
      },
    });
    try {
      await request.execute(seats[0] as (typeof seats)[number]);
    } catch (thrown) {
      call.scope.throwIfCancelled();
      const undecided = runs.slice(request.ended, request.limit);
      await this.recover(undecided, toFailure(thrown), stretch);
    }
  }

  /** The request failed as a whole, so nobody knows which of these runs is to blame. */
  private async recover(runs: readonly number[], cause: Failure, { from }: Stretch): Promise<void> {
    const { call, runtime } = this;
    const again = call.isolatesDeaths && (isDeath(cause) || runs.length > 1);
    const failure = runs.length > 1 ? cause.with({ shared: true }) : cause;
    for (const run of runs) {
      this.values[run]?.release();
      this.values[run] = undefined;
      if (!again) this.fail(run, failure, from);
      else {
        for (const meter of call.meters.slice(0, from)) meter.count('done', -1);
        this.outcomes[run] = await runtime.runOne(call, call.runs[run] as ChainRun, 'alone');
      }
    }
  }

  private fail(run: number, failure: Failure, position: number): void {
    const outcome = (this.outcomes[run] = new RunFailure(failure, position));
    this.call.onFailure(this.call.runs[run] as ChainRun, outcome);
  }
}
