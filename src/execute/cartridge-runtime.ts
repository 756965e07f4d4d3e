import { type Failure, toFailure } from '../events/failure.js';
import type { ChainUnit } from '../plan/plan.js';
import type { Seat } from '../relay/seat.js';
import type { SeatRequest, Switch } from '../relay/switch.js';
import type { Clock } from '../stream/clock.js';
import { Item } from '../stream/item.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import { BatchedChain } from './batched-chain.js';
import { Pipeline } from './pipeline.js';
import { Route, type Segment } from './route.js';
import { type ChainCall, type ChainRun, type EngineRuntime } from './runtime.js';
import { RunFailure, type RunOutcome } from './runtime.js';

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
    const sizes = this.routeOf(chain).segments.map(({ sizer }) => sizer.size);
    return sizes.length === 0 ? 1 : Math.min(...sizes);
  }

  runChain(call: ChainCall): Promise<RunOutcome[]> {
    const { segments, emitter } = this.routeOf(call.chain);
    const pinOf = (run: ChainRun): Pin => {
      try {
        return emitter?.workerFor(run.main);
      } catch (thrown) {
        return new RunFailure(toFailure(thrown), 0);
      }
    };
    const pins = emitter ? call.runs.map(pinOf) : [];
    if (segments.length > 0 && isBatchable(call)) return new BatchedChain(this, call, pins).run();
    return Promise.all(call.runs.map((run, at) => this.runOne(call, run, pins[at])));
  }

  /** With `alone`, in a process that serves nothing else meanwhile. */
  async runOne(call: ChainCall, run: ChainRun, pin: Pin | 'alone'): Promise<RunOutcome> {
    const seats = pin instanceof RunFailure ? pin : await this.admit(call, undefined, pin);
    const outcome =
      seats instanceof RunFailure
        ? seats
        : await new Pipeline(this.relay, call, run).execute(seats);
    if (!(outcome instanceof RunFailure)) return outcome;
    if (pin !== 'alone' && call.isolatesDeaths && isDeath(outcome.failure)) {
      for (const meter of call.meters.slice(0, outcome.position)) meter.count('done', -1);
      return this.runOne(call, run, 'alone');
    }
    call.onFailure(run, outcome);
    return outcome;
  }

  /** One seat for a batch of a segment, or else one for each step of the chain. */
  async admit(
    call: ChainCall,
    segment: Segment | undefined,
    place: number | undefined | 'alone',
  ): Promise<Seat[] | RunFailure> {
    const { crews } = this.routeOf(call.chain);
    const pin = place === 'alone' ? undefined : place;
    const from = segment?.from ?? 0;
    const meters = call.meters.slice(from, segment?.to);
    const requests = meters.map(({ step: { cap, name }, gate }, at): SeatRequest => {
      return { cap, name, gate, crew: crews[from + at], pin: at === 0 ? pin : undefined };
    });
    const [head, ...fused] = requests as [SeatRequest, ...SeatRequest[]];
    const queue = (pin === undefined ? undefined : crews[0]?.workers[pin]) ?? segment ?? call.chain;
    for (const meter of meters) meter.queue(1);
    try {
      const wanted = segment ? [{ ...head, fused }] : requests;
      return await this.relay.admit(
        wanted,
        queue,
        call.scope,
        place === 'alone' ? place : undefined,
      );
    } catch (thrown) {
      call.scope.throwIfCancelled();
      const failure = toFailure(thrown);
      const blamed = requests.findIndex(({ name }) => name === failure.step);
      return new RunFailure(failure, from + Math.max(0, blamed));
    } finally {
      for (const meter of meters) meter.queue(-1);
    }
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
