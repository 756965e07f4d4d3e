import { toFailure } from '../../events/failure.js';
import type { Step } from '../../plan/machine.js';
import type { ChainUnit } from '../../plan/plan.js';
import type { Clock } from '../../stream/clock.js';
import type { Scope } from '../../stream/scope.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import { ignore } from '../../stream/waiting.js';
import { type ChainCall, type ChainRun, type EngineRuntime } from '../runtime.js';
import { type Outputs, RunFailure, type RunOutcome, settleEach } from '../runtime.js';
import type { Fingerprints } from './fingerprints.js';
import { type Keys, keysOf } from './keys.js';
import type { ResultStore } from './store.js';

interface Found {
  readonly keys: Keys;
  readonly kept: Outputs | undefined;
}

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
    this.clock = inner.clock;
    this.folder = inner.folder;
  }

  /** A kill must not cost the finished runs of a batch. */
  batchSize(chain: ChainUnit): number {
    return chain.kept ? 1 : this.inner.batchSize(chain);
  }

  runChain(call: ChainCall): Promise<void> {
    if (!call.chain.kept) return this.inner.runChain(call);
    return settleEach(call, (run) => this.runKept(call, run));
  }

  private async runKept(call: ChainCall, run: ChainRun): Promise<RunOutcome> {
    const { store } = this;
    const meter = call.meters[0]!;
    const found = await this.lookUp(meter.step, run, call);
    if (found instanceof RunFailure) return found;
    const { keys, kept } = found;
    if (kept !== undefined) {
      store.touch(keys.result);
      meter.count('reused');
      meter.count('done');
      return kept;
    }
    const outcome = await this.make(call, run);
    if (outcome instanceof RunFailure || meter.callsPeers || !isCurrent(keys)) return outcome;
    try {
      if (keys.holds && !(await call.scope.race(keys.holds()))) return outcome;
      this.mark(meter.step, keys);
      const fits = await store.put(keys.result, outcome, call.scope);
      if (!fits)
        meter.log('warn', 'its result is larger than CAPDAG_RESULTS_LIMIT, and is not kept');
      return outcome;
    } catch (thrown) {
      for (const value of outcome) value?.release();
      return new RunFailure(toFailure(thrown), 0);
    }
  }

  private async make(call: ChainCall, run: ChainRun): Promise<RunOutcome> {
    let made: RunOutcome | undefined;
    const settle: ChainCall['settle'] = (_, outcome) => {
      made = outcome instanceof RunFailure ? outcome : outcome.map((column) => column.at(0));
    };
    const runs = call.runs.only([run.index]);
    await this.inner.runChain({ ...call, runs, settle }).catch((thrown) => {
      // Whoever is given an outcome lets go of it, cancelled or not.
      if (made === undefined) throw thrown;
    });
    return made ?? [];
  }

  private lookUp(step: Step, run: ChainRun, call: ChainCall): Promise<Found | RunFailure> {
    const { scope } = call;
    const lookup = this.lookups.then(async () => {
      scope.throwIfCancelled();
      const keys = await keysOf(step, run, this.code, this.store, call);
      if (keys.earlier && isCurrent(keys)) await this.migrate(keys.earlier, keys.result, scope);
      return { keys, kept: isCurrent(keys) ? await this.store.get(keys.result, scope) : undefined };
    });
    this.lookups = lookup.catch(ignore);
    return lookup.catch((thrown) => new RunFailure(toFailure(thrown), 0));
  }

  private async migrate(earlier: string, key: string, scope: Scope): Promise<void> {
    const outputs = this.store.has(key) ? undefined : await this.store.get(earlier, scope);
    try {
      if (outputs) await this.store.put(key, outputs, scope);
    } finally {
      for (const output of outputs ?? []) output?.release();
    }
  }

  /** Empty entries, from which `check --resume` tells what has changed since. */
  private mark(step: Step, keys: Keys): void {
    if (this.marked.get(step) === keys.settings) return;
    this.marked.set(step, keys.settings);
    for (const key of [keys.cap, keys.code, keys.settings]) this.store.mark(key);
  }
}

function isCurrent({ stamps }: Keys): boolean {
  return stamps.every((stamp) => stamp.holds());
}
