import { type Failure, toFailure } from '../events/failure.js';
import type { ChainUnit } from '../plan/plan.js';
import type { Seat } from '../relay/seat.js';
import type { SeatRequest, Switch } from '../relay/switch.js';
import type { Clock } from '../stream/clock.js';
import { Item } from '../stream/item.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import { BatchedChain, type SizedSegment } from './batched-chain.js';
import { BatchSizer, segmentsOf } from './batching.js';
import { Pipeline } from './pipeline.js';
import { type ChainCall, type ChainRun, type EngineRuntime } from './runtime.js';
import { RunFailure, type RunOutcome } from './runtime.js';

/** Serves chains with the cartridges behind a switch. */
export class CartridgeRuntime implements EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  private readonly segments = new WeakMap<ChainUnit, readonly SizedSegment[]>();

  constructor(readonly relay: Switch) {
    ({ clock: this.clock, folder: this.folder } = relay.settings);
  }

  batchSize(chain: ChainUnit): number {
    const sizes = this.segmentsOf(chain).map(({ sizer }) => sizer.size);
    return sizes.length === 0 ? 1 : Math.min(...sizes);
  }

  runChain(call: ChainCall): Promise<RunOutcome[]> {
    const segments = isBatchable(call) ? this.segmentsOf(call.chain) : [];
    if (segments.length > 0) return new BatchedChain(this, call, segments).run();
    return Promise.all(call.runs.map((run) => this.runOne(call, run)));
  }

  /** With `alone`, in a process that serves nothing else meanwhile. */
  async runOne(call: ChainCall, run: ChainRun, alone = false): Promise<RunOutcome> {
    const seats = await this.admit(call, seatRequests(call), call.chain, alone);
    const outcome =
      seats instanceof RunFailure
        ? seats
        : await new Pipeline(this.relay, call, run).execute(seats);
    if (!(outcome instanceof RunFailure)) return outcome;
    if (!alone && call.isolatesDeaths && isDeath(outcome.failure)) {
      for (const meter of call.meters.slice(0, outcome.position)) meter.count('done', -1);
      return this.runOne(call, run, true);
    }
    call.onFailure(run, outcome);
    return outcome;
  }

  async admit(
    { meters, scope }: ChainCall,
    wanted: readonly SeatRequest[],
    kind: object,
    alone = false,
  ): Promise<Seat[] | RunFailure> {
    const named = (name: string | undefined): number =>
      meters.findIndex(({ step }) => step.name === name);
    const waiting = meters.slice(named(wanted[0]?.name)).slice(0, wanted.length);
    for (const meter of waiting) meter.queue(1);
    try {
      return await this.relay.admit(wanted, kind, scope, alone ? 'alone' : undefined);
    } catch (thrown) {
      scope.throwIfCancelled();
      const failure = toFailure(thrown);
      return new RunFailure(failure, Math.max(0, named(failure.step)));
    } finally {
      for (const meter of waiting) meter.queue(-1);
    }
  }

  private segmentsOf(chain: ChainUnit): readonly SizedSegment[] {
    let segments = this.segments.get(chain);
    if (segments === undefined) {
      segments = (segmentsOf(chain, this.relay) ?? []).map((each) => ({
        ...each,
        sizer: new BatchSizer(),
      }));
      this.segments.set(chain, segments);
    }
    return segments;
  }
}

export function seatRequests({ meters }: ChainCall): SeatRequest[] {
  return meters.map(({ step: { cap, name }, gate }) => ({ cap, name, gate }));
}

/** The process went, taking the innocent with the culprit. */
export function isDeath({ code }: Failure): boolean {
  return code === 'CARTRIDGE_DIED' || code === 'CARTRIDGE_UNHEALTHY';
}

/** Large values and live readers need the steps open side by side. */
function isBatchable({ runs, meters, isLive }: ChainCall): boolean {
  const args = runs[0]?.args;
  const fits = (run: ChainRun): boolean =>
    run.args === args && run.main instanceof Item && run.main.inMemory;
  return meters[0]?.mapped === true && !isLive && runs.every(fits);
}
