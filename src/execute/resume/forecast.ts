import { toFailure } from '../../events/failure.js';
import type { Step } from '../../plan/machine.js';
import type { MachinePlan } from '../../plan/plan.js';
import { type Clock, systemClock } from '../../stream/clock.js';
import { Item, releaseAll } from '../../stream/item.js';
import { LiveReference } from '../../stream/live-selector.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import { batchesIn, flowOf, isWhole, Sequence, type Whole } from '../../stream/value.js';
import { executePlan } from '../execute-plan.js';
import type { ExecuteOptions } from '../options.js';
import type { ChainCall, ChainRun, EngineRuntime, RunOutcome } from '../runtime.js';
import { settleEach } from '../runtime.js';
import type { Fingerprints } from './fingerprints.js';
import { type Keys, keysOf, valuesOf } from './keys.js';
import type { ResultStore } from './store.js';

export type Prospect =
  | 'reused'
  | 'never run'
  | 'code changed'
  | 'arguments changed'
  | 'input changed'
  /** Its input is the result of something that runs, and may or may not come out as before. */
  | 'depends';

/** For each prospect, how many runs have it, and the sources of the first few. */
export type StepForecast = Map<Prospect, { runs: number; readonly sources: string[] }>;

const SOURCES_KEPT = 3;

/** Stands for a value that only a real run would give. */
export function unknownValue(isSequence: boolean): Whole {
  const item = new Item('', 0, undefined, { unknown_until_run: true });
  return isSequence ? new Sequence([item]) : item;
}

/** What `--resume` would reuse. It takes the plan through the executor, and serves no step. */
export async function forecast(
  plan: MachinePlan,
  store: ResultStore,
  code: Fingerprints,
  folder: SpoolFolder,
  options: Pick<ExecuteOptions, 'inputs' | 'ledger' | 'signal'>,
): Promise<ReadonlyMap<Step, StepForecast>> {
  const runtime = new DryRuntime(store, code, folder);
  try {
    await executePlan(plan, runtime, { ...options, writeOutput: (delivery) => delivery.finish() });
  } catch (thrown) {
    // An unknown sequence has no true length. What lies beyond the zip depends on the run.
    if (toFailure(thrown).kind !== 'ZipLengthMismatch') throw thrown;
  }
  return runtime.forecasts;
}

class DryRuntime implements EngineRuntime {
  readonly clock: Clock = systemClock;
  readonly forecasts = new Map<Step, StepForecast>();

  constructor(
    private readonly store: ResultStore,
    private readonly code: Fingerprints,
    readonly folder: SpoolFolder,
  ) {}

  batchSize(): number {
    return 1;
  }

  runChain(call: ChainCall): Promise<void> {
    return settleEach(call, (run) => this.foresee(call, run));
  }

  private async foresee(call: ChainCall, run: ChainRun): Promise<RunOutcome> {
    const { step } = call.chain.steps.at(-1) ?? call.chain.steps[0];
    if (call.chain.kept) {
      const isKnown = ![...valuesOf(step, run).values()].some(isUnknown);
      const keys = await keysOf(step, run, this.code, this.store, call);
      const kept = isKnown
        ? await this.store.get(
            this.store.has(keys.result) ? keys.result : (keys.earlier ?? keys.result),
            call.scope,
          )
        : undefined;
      this.note(step, kept ? 'reused' : this.whyAgain(keys, isKnown), call.sourceOf(run));
      if (kept) return kept;
    } else if (run.main && !(run.main instanceof LiveReference) && !isWhole(run.main)) {
      run.main.close();
    }
    const outputs = step.targets.map(async (target) => {
      const value = unknownValue(target.output.isSequence);
      const reader = call.liveReader(target);
      if (reader === undefined) return value;
      await reader(flowOf(value));
      return undefined;
    });
    return Promise.all(outputs);
  }

  private whyAgain({ cap, code, settings }: Keys, isKnown: boolean): Prospect {
    if (!this.store.has(cap)) return 'never run';
    if (!this.store.has(code)) return 'code changed';
    if (!this.store.has(settings)) return 'arguments changed';
    return isKnown ? 'input changed' : 'depends';
  }

  private note(step: Step, prospect: Prospect, source: string | undefined): void {
    const prospects: StepForecast = this.forecasts.get(step) ?? new Map<Prospect, never>();
    const tally = prospects.get(prospect) ?? { runs: 0, sources: [] };
    if (tally.runs < SOURCES_KEPT && source) tally.sources.push(source);
    tally.runs++;
    prospects.set(prospect, tally);
    this.forecasts.set(step, prospects);
  }
}

function isUnknown(value: Whole): boolean {
  for (const items of batchesIn(value)) {
    const found = items.some(({ meta }) => meta?.unknown_until_run);
    releaseAll(items);
    if (found) return true;
  }
  return false;
}
