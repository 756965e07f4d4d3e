import { toFailure } from '../../events/failure.js';
import { capTargets, type Step } from '../../plan/machine.js';
import type { MachinePlan } from '../../plan/plan.js';
import { type Clock, systemClock } from '../../async/clock.js';
import { Column } from '../../values/column.js';
import type { ItemStream } from '../../values/item-stream.js';
import { Item } from '../../values/item.js';
import { LiveReference } from '../../values/live-selector.js';
import type { SpoolFolder } from '../../values/spool-folder.js';
import { batchesIn, streamOf, Sequence, type WholeValue } from '../../values/value.js';
import { executePlan } from '../execute-plan.js';
import type { ExecuteOptions } from '../options.js';
import type { ChainCall, EngineRuntime } from '../runtime.js';
import { CallResults, type IsRedone } from './call-results.js';
import type { Fingerprints } from './fingerprints.js';
import { KeyMaker, type CallKeys, valuesOf } from './keys.js';
import type { ResultStore } from './store.js';

export type ReuseStatus =
  | 'reused'
  | 'redone'
  | 'never run'
  | 'code changed'
  | 'arguments changed'
  | 'input changed'
  /** Its input is the result of something that runs, and may or may not come out as before. */
  | 'depends';

/** For each status, how many calls have it, and the sources of the first few. */
export type DryRunResult = Map<ReuseStatus, { runs: number; readonly sources: string[] }>;

const SOURCES_KEPT = 3;
/** Stored results may be large, and those of a batch are read together. */
const BATCH_ROWS = 64;

/** Stands for a value that only a real run would give. */
export function unknownValue(isSequence: boolean): WholeValue {
  return isSequence ? new Sequence([unknownItem()]) : unknownItem();
}

function unknownItem(): Item {
  return new Item('', 0, undefined, { unknown_until_run: true });
}

/** What `--resume` would reuse. It takes the plan through the executor, and serves no step. */
export async function dryRun(
  plan: MachinePlan,
  store: ResultStore,
  code: Fingerprints,
  isRedone: IsRedone,
  folder: SpoolFolder,
  options: Pick<ExecuteOptions, 'inputs' | 'ledger' | 'signal' | 'sources' | 'openFile'>,
): Promise<ReadonlyMap<Step, DryRunResult>> {
  const runtime = new DryRuntime(store, new KeyMaker(code), isRedone, folder);
  try {
    await executePlan(plan, runtime, {
      ...options,
      writeOutput: (delivery) => delivery.finish(),
      // Only an unknown value is empty, since `open` refuses an empty path.
      openFile: (path, table) => (path === '' ? unknownItem() : options.openFile!(path, table)),
    });
  } catch (thrown) {
    // An unknown sequence has no true length. What lies beyond the zip depends on the run.
    if (toFailure(thrown).kind !== 'ZipLengthMismatch') throw thrown;
  }
  return runtime.results;
}

class DryRuntime implements EngineRuntime {
  readonly clock: Clock = systemClock;
  readonly results = new Map<Step, DryRunResult>();

  constructor(
    private readonly store: ResultStore,
    private readonly maker: KeyMaker,
    private readonly isRedone: IsRedone,
    readonly folder: SpoolFolder,
  ) {}

  batchSize(): number {
    return BATCH_ROWS;
  }

  async runChain(call: ChainCall): Promise<void> {
    const { step } = call.chain.steps.at(-1)!;
    const left = new Set(call.rows);
    if (call.chain.resumable) {
      const results = await CallResults.open(call, this.maker, this.store);
      for await (const { positions, outputs } of results.find(this.isRedone)) {
        const rows = positions.map((at) => call.rows[at]!);
        for (const row of rows) {
          left.delete(row);
          this.note(step, 'reused', () => call.whereIs(row).source);
        }
        call.succeed(rows, outputs);
      }
      const change = left.size > 0 ? this.changeIn(results.keys) : undefined;
      for (const row of left) {
        const isKnown = ![...valuesOf(call, row).values()].some(isUnknown);
        this.note(
          step,
          this.isRedone(call, row) ? 'redone' : (change ?? (isKnown ? 'input changed' : 'depends')),
          () => call.whereIs(row).source,
        );
      }
    }
    for (const row of call.inputs.liveAmong([...left])) {
      const { main } = call.inputs.of(row);
      if (!(main instanceof LiveReference)) (main as ItemStream).close();
    }
    const giveUnknown = async (row: number): Promise<void> => {
      const outputs = capTargets(step).map(async (target) => {
        const value = unknownValue(target.output.isSequence);
        if (call.isLive(target)) await call.passOn(row, target, streamOf(value));
        return Column.of([call.isLive(target) ? undefined : value]);
      });
      call.succeed([row], await Promise.all(outputs));
    };
    await Promise.all([...left].map(giveUnknown));
  }

  private changeIn({ cap, code, settings }: CallKeys): ReuseStatus | undefined {
    if (!this.store.has(cap)) return 'never run';
    if (!this.store.has(code)) return 'code changed';
    return this.store.has(settings) ? undefined : 'arguments changed';
  }

  private note(step: Step, status: ReuseStatus, sourceOf: () => string | undefined): void {
    const statuses: DryRunResult = this.results.get(step) ?? new Map<ReuseStatus, never>();
    const tally = statuses.get(status) ?? { runs: 0, sources: [] };
    const source = tally.runs < SOURCES_KEPT ? sourceOf() : undefined;
    if (source) tally.sources.push(source);
    tally.runs++;
    statuses.set(status, tally);
    this.results.set(step, statuses);
  }
}

function isUnknown(value: WholeValue): boolean {
  for (const items of batchesIn(value)) {
    const found = items.withMeta().some(([, meta]) => meta.unknown_until_run);
    items.release();
    if (found) return true;
  }
  return false;
}
