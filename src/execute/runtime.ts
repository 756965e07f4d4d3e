import type { CapArg } from '../caps/cap.js';
import type { Failure } from '../events/failure.js';
import type { Machine, Target } from '../plan/machine.js';
import type { ChainUnit } from '../plan/plan.js';
import type { Argument } from '../relay/request-input.js';
import type { Clock } from '../stream/clock.js';
import type { Flow } from '../stream/flow.js';
import type { ReadonlyLoad } from '../stream/load.js';
import { Scope } from '../stream/scope.js';
import type { SpoolFolder } from '../stream/spool-folder.js';
import type { Whole } from '../stream/value.js';
import type { Column } from './column.js';
import type { FeedTicket } from './feed-control.js';
import type { RunArgumentLedger } from './ledger.js';
import type { Address } from './options.js';
import type { StepMeter } from './step-meter.js';

/** One run of a chain. The values stay the caller's. */
export interface ChainRun {
  /** Its position in the batch. */
  readonly index: number;
  /** The first step's main input. */
  readonly main: Argument | undefined;
  /** For each step, its other arguments. Runs that agree on them share the same array. */
  readonly args: readonly ReadonlyMap<CapArg, Whole>[];
}

/** What several runs can be sent together as: the main input of each, and the arguments of all. */
export interface SharedInputs {
  readonly mains: ReadonlyLoad;
  readonly args: ChainRun['args'];
}

/** The runs of one call. Each becomes an object only if it is asked for by itself. */
export interface ChainRuns {
  /** Their positions in the batch. */
  readonly indices: readonly number[];
  get(index: number): ChainRun;
  /** Given if each has one whole item for its input, and they agree on the other arguments. */
  together(): SharedInputs | undefined;
  only(indices: readonly number[]): ChainRuns;
}

export interface ChainCall {
  readonly chain: ChainUnit;
  readonly nodes: Machine['nodes'];
  readonly ledger: RunArgumentLedger;
  readonly runs: ChainRuns;
  readonly scope: Scope;
  /** That of the whole run. */
  readonly runScope: Scope;
  /** One for each step. */
  readonly meters: readonly StepMeter[];
  /** Given if the first step carries a feed. */
  readonly feed: FeedTicket | undefined;
  /** It is in no map, and the run has a feed open, so its input may stay silent for ever. */
  readonly mayStarve: boolean;
  /** Some target is read as it comes. */
  readonly isLive: boolean;
  /** A run whose process dies is to be made once more, alone, so that only the culprit fails. */
  readonly isolatesDeaths: boolean;
  /** Once for each run, as soon as it has ended. Runs that succeed give a column for each output. */
  settle(indices: readonly number[], outcome: readonly Column[] | RunFailure): void;
  addressOf(run: ChainRun): Address;
  /** The file that the run's item came from, or the start of its text. */
  sourceOf(run: ChainRun): string | undefined;
  progress(position: number, fraction: number): void;
  /** For a target that is read as it comes: what takes its flow. There is then only one run. */
  liveReader(target: Target): ((flow: Flow) => Promise<void>) | undefined;
}

export class RunFailure {
  constructor(
    readonly failure: Failure,
    /** Of the step in its chain. */
    readonly position: number,
  ) {}
}

/** The last step's targets, in order, which become the caller's: none if absent or read live. */
export type Outputs = readonly (Whole | undefined)[];

export type RunOutcome = Outputs | RunFailure;

/** Settles each run by itself. Even if it rejects, none of them is still at work. */
export async function settleEach(
  call: ChainCall,
  outcomeOf: (run: ChainRun, at: number) => Promise<RunOutcome>,
): Promise<void> {
  const scope = new Scope();
  call.runs.indices.forEach((index, at) => {
    const ended = outcomeOf(call.runs.get(index), at);
    scope.spawn(ended.then((outcome) => settleOne(call, index, outcome)));
  });
  await scope.join();
}

export function settleOne(call: ChainCall, index: number, outcome: RunOutcome): void {
  call.settle([index], outcome instanceof RunFailure ? outcome : outcome.map((value) => [value]));
}

/** All that the executor knows of how steps are served. */
export interface EngineRuntime {
  readonly clock: Clock;
  readonly folder: SpoolFolder;
  /** How many runs of a mapped chain it would like at once, just now. */
  batchSize(chain: ChainUnit): number;
  /** Answers once every run is settled. It rejects only if the call's scope is cancelled. */
  runChain(call: ChainCall): Promise<void>;
}
