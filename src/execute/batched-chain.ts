import { type Failure, toFailure } from '../events/failure.js';
import type { Item } from '../stream/item.js';
import { Scope } from '../stream/scope.js';
import type { Whole } from '../stream/value.js';
import { BatchRequest } from './batch-request.js';
import { type CartridgeRuntime, isDeath, type Pin } from './cartridge-runtime.js';
import type { Stretch } from './route.js';
import { type ChainCall, type ChainRun, NO_OUTPUTS, RunFailure } from './runtime.js';

/** Takes a call's runs through the stretches of its chain, many to a request. */
export class BatchedChain {
  private readonly scope: Scope;
  private readonly stretches: readonly Stretch[];
  /** What each run gives its next stretch. */
  private readonly values: (Whole | undefined)[];

  constructor(
    private readonly runtime: CartridgeRuntime,
    private readonly call: ChainCall,
  ) {
    this.scope = new Scope(call.scope);
    this.stretches = runtime.routeOf(call.chain).stretches;
    this.values = call.runs.map(({ main }) => (main as Item).retain());
  }

  async run(pins: readonly Pin[]): Promise<void> {
    const { scope, values } = this;
    for (const [pin, runs] of groupByPin(values.length, pins)) {
      if (!(pin instanceof RunFailure)) {
        const request = (): Promise<void> => this.request(this.stretches[0]!, runs, pin);
        scope.spawn(this.runtime.behindReruns(this.call, pin, request));
      } else for (const run of runs) this.fail(run, pin.failure, 0);
    }
    try {
      await scope.join();
    } finally {
      for (const value of values) value?.release();
    }
  }

  /** Runs that have passed a stretch go on together, whatever keeps the rest. */
  private advance(past: Stretch, runs: readonly number[]): void {
    const { call, scope, values } = this;
    if (runs.length === 0 || scope.reason) return;
    const next = this.stretches.find(({ from }) => from === past.to);
    if (next !== undefined) return scope.spawn(this.request(next, runs));
    const isTaken = call.chain.steps.at(-1)?.step.targets.length === 1;
    for (const run of runs) {
      call.settle(call.runs[run] as ChainRun, isTaken ? [values[run]] : NO_OUTPUTS);
      if (isTaken) values[run] = undefined;
      else this.replace(run);
    }
  }

  private async request(stretch: Stretch, runs: readonly number[], pin?: number): Promise<void> {
    const { call, runtime, scope, values } = this;
    const seats = await runtime.admit(call, stretch, pin, runs.length);
    if (seats instanceof RunFailure) {
      for (const run of runs) this.fail(run, seats.failure, stretch.from);
      return;
    }
    const inputs = runs.map((run) => values[run] as Item);
    const passed: number[] = [];
    const caughtUp = (): void => this.advance(stretch, passed.splice(0));
    const prefetch = (batches: number): void => {
      if (runtime.routeOf(call.chain).crews[stretch.from]?.setPrefetch(batches))
        runtime.relay.review();
    };
    const request = new BatchRequest(runtime.relay, call, stretch, inputs, pin !== undefined, {
      // A function that waits leaves its worker free for more.
      waits: () => prefetch(0),
      succeeded: (at, value) => {
        this.replace(runs[at]!, value);
        passed.push(runs[at]!);
      },
      failed: (at, failure, stage) => this.fail(runs[at]!, failure, stretch.from + stage),
      caughtUp,
      measured: (...figures) => {
        stretch.sizer.measured(...figures);
        prefetch(stretch.sizer.prefetch);
      },
      handedBack: (from) => {
        // Whatever made it slow may be common, so the rest goes on in small parts.
        const size = Math.min(stretch.sizer.size, Math.ceil((runs.length - from) / 16));
        for (let at = from; at < runs.length; at += size) {
          scope.spawn(this.request(stretch, runs.slice(at, at + size)));
        }
      },
    });
    try {
      await request.execute(seats[0] as (typeof seats)[number]);
    } catch (thrown) {
      call.scope.throwIfCancelled();
      caughtUp();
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
      if (!again) {
        this.fail(run, failure, from);
        continue;
      }
      const alone = call.runs[run] as ChainRun;
      this.replace(run);
      for (const meter of call.meters.slice(0, from)) meter.count('done', -1);
      call.settle(alone, await runtime.runOne(call, alone, 'alone'));
    }
  }

  private replace(run: number, value?: Whole): void {
    this.values[run]?.release();
    this.values[run] = value;
  }

  private fail(run: number, failure: Failure, position: number): void {
    this.replace(run);
    this.call.settle(this.call.runs[run] as ChainRun, new RunFailure(failure, position));
  }
}

/** The runs by the worker that they must go to. */
function groupByPin(runs: number, pins: readonly Pin[]): Map<Pin, number[]> {
  const groups = new Map<Pin, number[]>();
  for (let run = 0; run < runs; run++) {
    if (groups.get(pins[run])?.push(run) === undefined) groups.set(pins[run], [run]);
  }
  return groups;
}
