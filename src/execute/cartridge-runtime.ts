import { toFailure } from '../events/failure.js';
import type { Seat } from '../relay/seat.js';
import type { Switch } from '../relay/switch.js';
import type { Clock } from '../stream/clock.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import { Pipeline } from './pipeline.js';
import { type ChainCall, type ChainRun, type EngineRuntime } from './runtime.js';
import { RunFailure, type RunOutcome } from './runtime.js';

/** Serves chains with the cartridges behind a switch. */
export class CartridgeRuntime implements EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;

  constructor(private readonly relay: Switch) {
    ({ clock: this.clock, folder: this.folder } = relay.settings);
  }

  runChain(call: ChainCall): Promise<RunOutcome[]> {
    return Promise.all(call.runs.map((run) => this.runOne(call, run)));
  }

  private async runOne(call: ChainCall, run: ChainRun): Promise<RunOutcome> {
    const seats = await this.admit(call);
    if (seats instanceof RunFailure) return seats;
    return new Pipeline(this.relay, call, run).execute(seats);
  }

  private async admit({ chain, meters, scope }: ChainCall): Promise<Seat[] | RunFailure> {
    const wanted = meters.map(({ step: { cap, name }, gate }) => ({ cap, name, gate }));
    for (const meter of meters) meter.queue(1);
    try {
      return await this.relay.admit(wanted, chain, scope);
    } catch (thrown) {
      scope.throwIfCancelled();
      const failure = toFailure(thrown);
      const position = wanted.findIndex(({ name }) => name === failure.step);
      return new RunFailure(failure, Math.max(0, position));
    } finally {
      for (const meter of meters) meter.queue(-1);
    }
  }
}
