/*
 * A run is a folder of files that are only added to, or replaced whole, so a kill can cut no more
 * than a last line, and no two runs share a file.
 *
 *     ID/run.jsonl          parts of a `RunFacts`, as they become known
 *     ID/events-N.jsonl     its events, apart from failures
 *     ID/failures-N.jsonl   each failure, with all that its item printed
 *     ID/results-N.jsonl    a `StoredResult` for each result file
 *     ID/plan.json          its machine's `PlanJson`
 *     ID/progress.json      its latest `RunProgress`
 *     ID/stop, ID/abort     who has asked for that
 */

import type { Outcome, StatsRecord, StepState } from '../../events/events.js';
import type { FailedInput } from '../../events/failure.js';

export const FORMAT = 1;
export const FACTS_FILE = 'run.jsonl';
/** A run that is going touches its facts this often, for readers that cannot see its process. */
export const HEARTBEAT_MS = 60_000;

/** With an id, the word after `run` or `rerun` that tells a detached run which record is its own. */
export const DETACHED_FLAG = '--detached-as=';

/** Ids sort by the time at which they were made. */
export function newRunId(): string {
  return `${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 10)}`;
}

export function isRunId(text: string): boolean {
  return /^[a-z0-9]+-[a-z0-9]+$/.test(text);
}

export type Series = 'events' | 'failures' | 'results';
export type Snapshot = 'plan' | 'progress';

export interface RunFacts {
  readonly format: number;
  readonly id: string;
  readonly started: string;
  readonly folder: string;
  readonly host: string;
  readonly pid: number;
  /** A user of the page, `schedule NAME`, or the account of a terminal. */
  readonly started_by?: string;
  /** The names of the variables that were set for this run alone. */
  readonly variables?: readonly string[];
  /** The file below `folder` that is a detached run's stdout. It is removed if it stays empty. */
  readonly stdout?: string;
  /** A detached run has this. It is false until its process is about to do anything. */
  readonly has_begun?: boolean;
  /** Its process, if it has one, must not begin. */
  readonly is_called_off?: boolean;
  /** The words after `capdag`. A run that a program started has none. */
  readonly command?: readonly string[];
  /** Part of the command was hidden, so it cannot be run again. */
  readonly is_masked?: boolean;
  /** The words of the `capdag rerun` that started it, which may add flags to the command. */
  readonly rerun?: readonly string[];
  /** The run of which it did only the failed items. */
  readonly failed_of?: string;
  /** It did only the failed items of another run, and failed before any step began. */
  readonly was_refused?: boolean;
  readonly machine?: string;
  readonly machine_text?: string;
  /** What it read on stdin. That data is not recorded. */
  readonly stdin?: 'paths' | 'lines' | 'data';
  readonly seconds?: number;
  readonly outcome?: Outcome;
  readonly exit?: number;
  /** An error in writing, such as a full disk, kept its later events out of the record. */
  readonly is_incomplete?: boolean;
}

/** An event as `--events` has it. A failure has the further fields here. */
export interface StoredEvent {
  readonly type: string;
  readonly time: string;
  readonly step?: string | null;
  readonly item?: number | null;
  readonly source?: string | null;
  readonly message?: string;
  readonly context?: readonly string[];
  readonly printed?: readonly string[];
  /** `secret` stands for a line that was not recorded. */
  readonly input?: FailedInput | 'secret' | null;
  readonly [field: string]: unknown;
}

export interface StoredResult {
  /** Counts the run's results from 0. */
  readonly number: number;
  readonly output: string;
  /** Absolute, or relative to the run's folder. */
  readonly path: string;
  /** The file's inode, size and time of change. Only the first, if it may grow. */
  readonly file: readonly number[];
}

export interface RunProgress {
  readonly phase: 'going' | 'warned' | 'stopping' | 'aborting';
  /** A stop would find something to close. */
  readonly has_feed: boolean;
  /** How a stop went, in words. */
  readonly stop?: string | undefined;
  readonly bottleneck?: string | undefined;
  readonly steps: readonly StepProgress[];
  /** The results that a live run is still writing. Their numbers are below -1. */
  readonly growing?: readonly StoredResult[] | undefined;
}

/** The texts are as in a terminal, and empty where they do not apply. */
export interface StepProgress {
  readonly name: string;
  readonly state: StepState;
  readonly fraction?: number | undefined;
  readonly count: string;
  readonly rate: string;
  readonly left: string;
  readonly remarks: string;
  /** The calls that wait for their turn. */
  readonly queue: number;
  readonly stats?: StatsRecord | undefined;
}

export function partName(series: Series, number: number): string {
  return `${series}-${number}.jsonl`;
}

/** The numbers of a series' files among these names, in order. */
export function partsAmong(names: readonly string[], series: Series): number[] {
  const pattern = new RegExp(`^${series}-(\\d+)\\.jsonl$`);
  return names
    .flatMap((name) => pattern.exec(name)?.slice(1).map(Number) ?? [])
    .sort((a, b) => a - b);
}
