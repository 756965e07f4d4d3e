import type { Emit, RunCounts, StepState } from '../events/events.js';
import type { Failure } from '../events/failure.js';
import type { MapUnit, PlannedOutput } from '../plan/plan.js';
import type { Feed } from '../values/feed.js';
import type { ItemStream } from '../values/item-stream.js';
import type { Item, Source } from '../values/item.js';
import type { Device, LiveReference } from '../values/live-selector.js';
import type { Sequence } from '../values/value.js';
import type { FeedControl } from './feed-control.js';
import type { RunArgumentLedger } from './ledger.js';
import type { Observer } from './observer.js';
import type { OutputWriter, ResultOrigin } from './terminal-output.js';

/** A `Feed` is a live input, which a stop ends. The items of a sequence count their places from 0. */
export type InputValue = Item | Sequence | ItemStream | Feed | LiveReference;

export interface TransientArtifact {
  readonly node: string;
  /** The folder that holds `data` and `provenance.json`. */
  readonly path: string;
}

export interface ExecuteOptions {
  /** Exactly one for each input of the plan, in the shape that it was planned with. */
  readonly inputs?: ReadonlyMap<string, InputValue>;
  /** The file of each input that is just one. In a list, each line is an item. */
  readonly sources?: ReadonlyMap<string, Source & { readonly isList: boolean }>;
  /** Gives what comes of a line, where it has no file of its own, a `source` with that line. */
  readonly tagsLines?: boolean;
  /** Makes an item of the file that `open` names. A relative path starts at the folder of `from`. */
  readonly openFile?: (path: string, from: Source | undefined) => Item;
  /** Opens a microphone or a webcam that no cartridge opens itself. */
  readonly openDevice?: ((device: Device) => Feed) | undefined;
  readonly ledger?: RunArgumentLedger;
  /** Without it, outputs are collected in memory, and one that may never end is refused. */
  readonly writeOutput?: OutputWriter;
  /** Is told of an output that has no value, in all or for one file. If it throws, the run fails. */
  readonly onAbsent?: (output: PlannedOutput, origin: ResultOrigin) => void;
  /** How many calls of each mapped step may be under way at once. */
  readonly jobs?: number;
  /** The run fails once it has dropped or tolerated more than this. */
  readonly maxFailures?: number;
  /** Is given a function to call for each item that is left out of `inputs`, which counts as dropped. */
  readonly onDropsCounted?: (count: (failure: Failure, input: string) => void) => void;
  /** For maps over files: is told when a file's turn has ended and its results have been delivered. */
  readonly onFileEnd?: ReadonlyMap<MapUnit, (file: Source, hasSucceeded: boolean) => void>;
  /**
   * The ledger will be updated, so a map starts a row, which fixes its arguments, only when a
   * cartridge can take it.
   */
  readonly expectsUpdates?: boolean;
  /** A failure may suggest `rerun --failed`. */
  readonly canRerunFailed?: boolean | undefined;
  readonly onEvent?: Emit;
  /** While it gives a promise, events are piling up, and maps start no more rows. */
  readonly eventBacklog?: () => Promise<void> | undefined;
  /** Adds a `span` event for each request, and has cartridges time the calls of mapped steps. */
  readonly measured?: boolean;
  readonly observer?: Observer | undefined;
  readonly feeds?: FeedControl;
  /** Aborts the run: as `user`, unless its reason is a cancellation that says otherwise. */
  readonly signal?: AbortSignal;
  /** Where a plan with `captureIntermediates` puts them. */
  readonly transientRoot?: string;
  /** If it throws, the run fails. */
  readonly onTransientArtifact?: (artifact: TransientArtifact) => Promise<void> | void;
}

export type PlanTerminal =
  /** A sequence's items, or the one value as the only element. */
  | { readonly kind: 'Collected'; readonly values: readonly Buffer[] }
  | { readonly kind: 'Written' }
  | { readonly kind: 'NotProduced' };

/** One item of a map, by its index in each map that encloses it, outermost first. */
export type ItemAddress = readonly number[];

export interface MapOutcome {
  /** The nodes that it iterates. */
  readonly over: readonly string[];
  readonly completed: number;
  readonly dropped: number;
  /** The first 100. */
  readonly failures: readonly { readonly address: ItemAddress; readonly failure: Failure }[];
}

/** A step that did not simply complete. */
export interface StepReport {
  readonly step: string;
  readonly state: StepState;
  readonly runs: RunCounts;
  /** The nodes whose absence made it skip a call. */
  readonly absent: readonly string[];
  /** Its first 100 failed attempts, whether retried, tolerated or dropped. */
  readonly failures: readonly Failure[];
}

export interface PipelineResult {
  readonly verdict: 'completed' | 'tolerated';
  /** Its input was closed by a stop. The outputs are whole all the same. */
  readonly stopped: boolean;
  readonly terminals: ReadonlyMap<string, PlanTerminal>;
  readonly maps: readonly MapOutcome[];
  readonly steps: readonly StepReport[];
}
