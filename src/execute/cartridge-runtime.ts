import { type Failure, toFailure } from '../events/failure.js';
import type { ChainUnit } from '../plan/plan.js';
import type { Seat } from '../relay/seat.js';
import type { SeatRequest, Switch } from '../relay/switch.js';
import type { Clock } from '../stream/clock.js';
import { Item } from '../stream/item.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import { BatchedChain } from './batched-chain.js';
import { Pipeline } from './pipeline.js';
import { Route, type Stretch } from './route.js';
import { type ChainCall, type ChainRun, type EngineRuntime } from './runtime.js';
import { releaseOutcome, RunFailure, type RunOutcome } from './runtime.js';
import type { StepMeter } from './step-meter.js';

/** The worker that a run's first step must go to, if it must; or why it can go to none. */
export type Pin = number | undefined | RunFailure;

/** Serves chains with the cartridges behind a switch. */
export class CartridgeRuntime implements EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  private readonly routes = new WeakMap<ChainUnit, Route>();

  constructor(readonly relay: Switch) {
    ({ clock: this.clock, folder: this.folder } = relay.settings);
  }

  routeOf(chain: ChainUnit): Route {
    let route = this.routes.get(chain);
    if (route === undefined) this.routes.set(chain, (route = new Route(chain, this.relay)));
    return route;
  }

  batchSize(chain: ChainUnit): number {
    return Math.min(...this.routeOf(chain).stretches.map(({ sizer }) => sizer.size));
  }

  runChain(call: ChainCall): Promise<RunOutcome[]> {
    const { takesBatches, emitter } = this.routeOf(call.chain);
    const pinOf = (run: ChainRun): Pin => {
      try {
        return emitter?.workerFor(run.main);
      } catch (thrown) {
        return new RunFailure(toFailure(thrown), 0);
      }
    };
    const pins = emitter ? call.runs.map(pinOf) : [];
    if (takesBatches && isBatchable(call)) return new BatchedChain(this, call, pins).run();
    return allOutcomes(call.runs.map((run, at) => this.runOne(call, run, pins[at])));
  }

  /** With `alone`, in a process that serves nothing else meanwhile. */
  async runOne(call: ChainCall, run: ChainRun, pin: Pin | 'alone'): Promise<RunOutcome> {
    const seats = pin instanceof RunFailure ? pin : await this.admit(call, undefined, pin);
    const outcome =
      seats instanceof RunFailure
        ? seats
        : await new Pipeline(this.relay, call, run).execute(
            this.routeOf(call.chain).stretches,
            seats,
          );
    if (!(outcome instanceof RunFailure)) return outcome;
    if (pin !== 'alone' && call.isolatesDeaths && isDeath(outcome.failure)) {
      for (const meter of call.meters.slice(0, outcome.position)) meter.count('done', -1);
      return this.runOne(call, run, 'alone');
    }
    call.onFailure(run, outcome);
    return outcome;
  }

  /** A seat for a batch of one stretch, or else one for each stretch of the chain. */
  async admit(
    call: ChainCall,
    stretch: Stretch | undefined,
    place: number | undefined | 'alone',
    runs = 1,
  ): Promise<Seat[] | RunFailure> {
    const { crews, stretches } = this.routeOf(call.chain);
    const pin = place === 'alone' ? undefined : place;
    const meters = call.meters.slice(stretch?.from, stretch?.to);
    const wanted = (stretch ? [stretch] : stretches).map(({ from, to }): SeatRequest => {
      const {
        step: { cap, name },
        gate,
      } = call.meters[from] as StepMeter;
      const fused = call.meters
        .slice(from + 1, to)
        .map((each) => ({ cap: each.step.cap, name: each.step.name, gate: each.gate }));
      return {
        cap,
        name,
        gate,
        fused,
        crew: crews[from],
        batch: !!stretch,
        pin: from === 0 ? pin : undefined,
      };
    });
    const queue = (pin === undefined ? undefined : crews[0]?.workers[pin]) ?? stretch ?? call.chain;
    for (const meter of meters) meter.queue(runs);
    try {
      return await this.relay.admit(
        wanted,
        queue,
        call.scope,
        place === 'alone' ? place : undefined,
      );
    } catch (thrown) {
      call.scope.throwIfCancelled();
      const failure = toFailure(thrown);
      const blamed = meters.findIndex(({ step }) => step.name === failure.step);
      return new RunFailure(failure, (stretch?.from ?? 0) + Math.max(0, blamed));
    } finally {
      for (const meter of meters) meter.queue(-runs);
    }
  }
}

/** If the call is cancelled, nobody will take what its finished runs have made. */
async function allOutcomes(runs: readonly Promise<RunOutcome>[]): Promise<RunOutcome[]> {
  try {
    return await Promise.all(runs);
  } catch (thrown) {
    await Promise.allSettled(runs.map((run) => run.then(releaseOutcome)));
    throw thrown;
  }
}

/** The process went, taking the innocent with the culprit. */
export function isDeath({ code }: Failure): boolean {
  return code === 'CARTRIDGE_DIED' || code === 'CARTRIDGE_UNHEALTHY';
}

/** Live values, and large ones that the first step can stream, need the steps open side by side. */
function isBatchable({ runs, meters: [head], isLive }: ChainCall): boolean {
  const [args, streams] = [runs[0]?.args, head?.step.cap.mainArg?.streaming];
  const fits = (run: ChainRun): boolean =>
    run.args === args && run.main instanceof Item && (run.main.inMemory || !streams);
  return head?.mapped === true && !isLive && runs.every(fits);
}
