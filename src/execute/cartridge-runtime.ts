import { type Failure, toFailure } from '../events/failure.js';
import type { ChainUnit } from '../plan/plan.js';
import type { Crew } from '../relay/crew.js';
import type { Seat } from '../relay/seat.js';
import type { SeatRequest, Staffed } from '../relay/seating.js';
import type { Switch } from '../relay/switch.js';
import type { Clock } from '../stream/clock.js';
import { Pack } from '../stream/pack.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import { BatchedChain } from './batched-chain.js';
import { runPipeline } from './pipeline.js';
import { Route, type Stretch } from './route.js';
import {
  type ChainCall,
  type ChainRun,
  type EngineRuntime,
  RunFailure,
  type RunOutcome,
  settleEach,
  type SharedInputs,
} from './runtime.js';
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
    const { plainSizer, stretches } = this.routeOf(chain);
    return plainSizer?.size ?? Math.min(...stretches.map(({ sizer }) => sizer.size));
  }

  async runChain(call: ChainCall): Promise<void> {
    const { takesBatches, emitter, plainSizer } = this.routeOf(call.chain);
    const pinOf = (index: number): Pin => {
      try {
        return emitter?.workerFor(call.runs.get(index).main);
      } catch (thrown) {
        return new RunFailure(toFailure(thrown), 0);
      }
    };
    const pins = emitter ? call.runs.indices.map(pinOf) : [];
    const batch = takesBatches ? asOneBatch(call) : undefined;
    if (batch) return new BatchedChain(this, call, batch.args).run(batch.mains, pins);
    const began = this.clock.now();
    await settleEach(call, (run, at) => this.runOne(call, run, pins[at]));
    plainSizer?.measured(call.runs.indices.length, this.clock.now() - began);
  }

  /** With `alone`, in a process that serves nothing else meanwhile. */
  async runOne(call: ChainCall, run: ChainRun, pin: Pin | 'alone'): Promise<RunOutcome> {
    const seats = pin instanceof RunFailure ? pin : await this.admit(call, undefined, pin);
    // Asked after admission, since the hold may have begun while this run was queued.
    const heldUntilMs = call.meters[0]?.heldUntilMs;
    if (heldUntilMs && heldUntilMs > this.clock.now() && !(seats instanceof RunFailure)) {
      for (const seat of seats) seat.release();
      await call.scope.sleep(this.clock, Math.ceil(heldUntilMs - this.clock.now()));
      return this.runOne(call, run, pin);
    }
    const { stretches } = this.routeOf(call.chain);
    const outcome =
      seats instanceof RunFailure
        ? seats
        : await runPipeline(call, run, stretches, seats, this.clock);
    if (!(outcome instanceof RunFailure)) return outcome;
    if (pin !== 'alone' && call.isolatesDeaths && isDeath(outcome.failure)) {
      for (const meter of call.meters.slice(0, outcome.position)) meter.count('done', -1);
      return this.runOne(call, run, 'alone');
    }
    return outcome;
  }

  /** A seat for a batch of one stretch, or else one for each stretch of the chain. */
  admit(
    call: ChainCall,
    stretch: Stretch | undefined,
    place: number | undefined | 'alone',
    runs = 1,
  ): Seat[] | Promise<Seat[] | RunFailure> {
    const { crews, stretches, emitter } = this.routeOf(call.chain);
    const alone = place === 'alone';
    const pin = alone ? undefined : place;
    const wanted = (stretch ? [stretch] : stretches).map(({ from, to }): Staffed => {
      const { cap, name, gate } = seatFor(call.meters[from] as StepMeter);
      const fused = call.meters.slice(from + 1, to).map(seatFor);
      const crew = crews[from] as Crew;
      return { cap, name, gate, fused, crew, batch: !!stretch, pin: from === 0 ? pin : undefined };
    });
    const queue = (pin === undefined ? undefined : crews[0]?.workers[pin]) ?? stretch ?? call.chain;
    const now = alone || call.scope.reason ? undefined : this.relay.admitNow(wanted, queue);
    const checked = (seats: Seat[]): Seat[] => {
      if (pin !== undefined) emitter?.requireSameProcess(pin, seats);
      return seats;
    };
    if (now !== undefined && pin === undefined) return now;
    const later = now
      ? Promise.resolve(now)
      : this.relay.admit(wanted, queue, call.scope, alone ? place : undefined);
    return queueing(later.then(checked), call, stretch, runs);
  }
}

function seatFor({ step: { cap, name }, gate }: StepMeter): SeatRequest {
  return { cap, name, gate };
}

/** Counts the runs as queued while they wait, and puts a failure down to its step. */
async function queueing(
  admission: Promise<Seat[]>,
  call: ChainCall,
  stretch: Stretch | undefined,
  runs: number,
): Promise<Seat[] | RunFailure> {
  const meters = call.meters.slice(stretch?.from, stretch?.to);
  for (const meter of meters) meter.queue(runs);
  try {
    return await admission;
  } catch (thrown) {
    call.scope.throwIfCancelled();
    const failure = toFailure(thrown);
    const blamed = meters.findIndex(({ step }) => step.name === failure.step);
    return new RunFailure(failure, (stretch?.from ?? 0) + Math.max(0, blamed));
  } finally {
    for (const meter of meters) meter.queue(-runs);
  }
}

/** The process went, taking the innocent with the culprit. */
export function isDeath({ code }: Failure): boolean {
  return code === 'CARTRIDGE_DIED' || code === 'CARTRIDGE_UNHEALTHY';
}

/** Live values, and large ones that the first step can stream, need the steps open side by side. */
function asOneBatch({ runs, meters: [head], isLive }: ChainCall): SharedInputs | undefined {
  const batch = head?.mapped === true && !isLive ? runs.together() : undefined;
  if (!batch || batch.mains instanceof Pack || !head?.step.cap.mainArg?.streaming) return batch;
  return batch.mains.every(({ inMemory }) => inMemory) ? batch : undefined;
}
