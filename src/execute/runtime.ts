import type { Clock } from '../async/clock.js';
import { Scope } from '../async/scope.js';
import type { CapArg } from '../caps/cap.js';
import type { ItemPlace } from '../events/events.js';
import { Failure } from '../events/failure.js';
import type { Target } from '../plan/machine.js';
import type { ChainUnit, MachinePlan, ScopePlan } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import { Column } from '../values/column.js';
import type { ItemStream } from '../values/item-stream.js';
import type { Source } from '../values/item.js';
import { SpoolFolder } from '../values/spool-folder.js';
import type { WholeValue } from '../values/value.js';
import { FeedTicket } from './feed-control.js';
import { RunArgumentLedger } from './ledger.js';
import { StepMeter } from './step-meter.js';

/** The arguments of one row. The values stay their owner's. */
export interface RowInputs {
  /** The first step's main input. */
  readonly main: Argument | undefined;
  /** For each step, its other arguments. */
  readonly args: readonly ReadonlyMap<CapArg, WholeValue>[];
}

/** The inputs of a chain's steps, for the rows of one call. They are the same if a row is tried again. */
export interface ChainInputs {
  /** The machine binds the first step's main input. */
  readonly hasMain: boolean;
  /** For each step, the arguments that all rows share. */
  readonly shared: RowInputs['args'];
  /** The first step's arguments that differ from row to row, apart from its main input. */
  readonly varying: readonly CapArg[];
  /** One argument of the first step, for rows whose input is not live. */
  column(arg: CapArg, rows: readonly number[]): Column;
  of(row: number): RowInputs;
  /** Those of the rows whose main input is still being made. */
  liveAmong(rows: readonly number[]): readonly number[];
  /** For an argument that later calls will have too: a scope that is cancelled once no call needs it. */
  lifetimeOf(value: WholeValue): Scope | undefined;
}

/** Some rows of a batch, on their way through one chain. */
export interface ChainCall {
  readonly plan: MachinePlan;
  readonly chain: ChainUnit;
  readonly ledger: RunArgumentLedger;
  readonly rows: readonly number[];
  readonly inputs: ChainInputs;
  readonly scope: Scope;
  /** The scope of the whole run. */
  readonly runScope: Scope;
  /** One for each step. */
  readonly meters: readonly StepMeter[];
  /** Given if the first step carries a feed. */
  readonly feed: FeedTicket | undefined;
  /** The chain is in no map and the run has a feed open, so its input may never come. */
  readonly mayStarve: boolean;
  /** For a main input that has just ended: whether it comes from a feed, which a stop has ended. */
  wasInputStopped(): Promise<boolean>;
  /** The run tolerates failures, so the rows of a process that dies are run again to find the one at fault. */
  readonly isolatesDeaths: boolean;
  /** The results of these rows come from the store. */
  noteReused(rows: readonly number[]): void;
  /** To be called as soon as rows have succeeded. It takes over a column for each of the last step's `capTargets`. */
  succeed(rows: readonly number[], outputs: readonly Column[]): void;
  /** `position` is that of the step. Returns the ms to wait, if the row is to be tried again. */
  fail(row: number, failure: Failure, position: number): number | undefined;
  /** An id that is unique to the row, and the same in every chain that it goes through. */
  idOf(row: number): string;
  whereIs(row: number): ItemPlace;
  /** The file that the row's main input came from, if the plan tracks sources. */
  sourceOf(row: number): Source | undefined;
  progress(position: number, fraction: number): void;
  /** Whether some reader takes this target as it comes. */
  isLive(target: Target): boolean;
  /** Hands one row's value of such a target to its readers, ahead of `succeed`. */
  passOn(row: number, target: Target, stream: ItemStream, onUnwanted?: () => void): Promise<void>;
}

/** All that the executor knows of how steps are served. */
export interface EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  /** The plan's root with maps fused into chains, if this runtime can serve those. */
  fusedRoot?(plan: MachinePlan): ScopePlan;
  /** The best number of rows for the next call of a mapped chain. */
  batchSize(chain: ChainUnit, plan: MachinePlan): number;
  /**
   * Resolves once every row has succeeded or failed for good. It rejects only if the call's scope
   * is cancelled.
   */
  runChain(call: ChainCall): Promise<void>;
}
