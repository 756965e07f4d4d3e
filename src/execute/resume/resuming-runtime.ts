import { toFailure } from '../../events/failure.js';
import type { Step } from '../../plan/machine.js';
import type { ChainUnit } from '../../plan/plan.js';
import type { Clock } from '../../stream/clock.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import { type ChainCall, type ChainRun, type EngineRuntime } from '../runtime.js';
import { RunFailure, type RunOutcome } from '../runtime.js';
import type { StepMeter } from '../step-meter.js';
import type { Fingerprints } from './fingerprints.js';
import { type Keys, keysOf } from './keys.js';
import type { ResultStore } from './store.js';

/** Reuses what the store has of a kept step's runs, and stores the rest before passing it on. */
export class ResumingRuntime implements EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  private readonly marked = new Map<Step, string>();
  /** Digesting is work for this process alone, and side by side would only delay every start. */
  private lookups: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly inner: EngineRuntime,
    private readonly store: ResultStore,
    private readonly code: Fingerprints,
  ) {
    ({ clock: this.clock, folder: this.folder } = inner);
  }

  /** A kill must not cost the finished runs of a batch. */
  batchSize(chain: ChainUnit): number {
    return chain.kept ? 1 : this.inner.batchSize(chain);
  }

  runChain(call: ChainCall): Promise<RunOutcome[]> {
    if (!call.chain.kept) return this.inner.runChain(call);
    return Promise.all(call.runs.map((run) => this.runKept(call, run)));
  }

  private async runKept(call: ChainCall, run: ChainRun): Promise<RunOutcome> {
    const { store } = this;
    const meter = call.meters[0] as StepMeter;
    const lookup = this.lookups.then(async () => {
      call.scope.throwIfCancelled();
      const keys = await keysOf(meter.step, run, this.code, call.scope);
      return { keys, kept: isCurrent(keys) ? await store.get(keys.result, call.scope) : undefined };
    });
    this.lookups = lookup.catch(() => undefined);
    const found = await lookup.catch((thrown) => new RunFailure(toFailure(thrown), 0));
    if (found instanceof RunFailure) return found;
    const { keys, kept } = found;
    if (kept !== undefined) {
      store.touch(keys.result);
      meter.count('reused');
      meter.count('done');
      return kept;
    }
    const [outcome = []] = await this.inner.runChain({ ...call, runs: [run] });
    if (outcome instanceof RunFailure || meter.callsPeers || !isCurrent(keys)) return outcome;
    try {
      if (keys.holds && !(await call.scope.race(keys.holds()))) return outcome;
      await this.mark(meter.step, keys, call);
      if (await store.put(keys.result, outcome, call.scope)) return outcome;
      meter.log('warn', 'its result is larger than CAPDAG_RESULTS_LIMIT, and is not kept');
      return outcome;
    } catch (thrown) {
      for (const value of outcome) value?.release();
      return new RunFailure(toFailure(thrown), 0);
    }
  }

  /** Empty entries, from which `check --resume` tells what has changed since. */
  private async mark(step: Step, keys: Keys, { scope }: ChainCall): Promise<void> {
    if (this.marked.get(step) === keys.settings) return;
    this.marked.set(step, keys.settings);
    for (const key of [keys.cap, keys.code, keys.settings]) await this.store.put(key, [], scope);
  }
}

function isCurrent({ stamps }: Keys): boolean {
  return stamps.every((stamp) => stamp.holds());
}
