import type { Failure } from './failure.js';

export type StepState =
  | 'waiting'
  | 'running'
  | 'done'
  | 'skipped'
  | 'failed'
  | 'failed (tolerated)'
  | 'not run'
  /** A person aborted the run. */
  | 'cancelled'
  /** Anything else ended the step, such as the failure of another. */
  | 'aborted';

export type Outcome = 'completed' | 'tolerated' | 'stopped' | 'failed' | 'aborted';

/** Counts of a step's calls. A step outside any map has one call. */
export interface RunCounts {
  readonly started: number;
  readonly done: number;
  readonly failed: number;
  readonly skipped: number;
  readonly retried: number;
  /** How many of the calls in `done` reused an earlier run's result. */
  readonly reused: number;
  /** Unknown while a feed is open. */
  readonly total: number | undefined;
}

export interface StepStatistics {
  readonly itemsOut: number;
  readonly bytesIn: number;
  readonly bytesOut: number;
  /** Wall time during which at least one call was working, and not waiting. */
  readonly busyMs: number;
  /** The sum of the calls' durations. It is more than `busyMs` if they overlapped. */
  readonly workMs: number;
  /** Wall time during which the step had calls, and all waited for admission, input or credit. */
  readonly waitingMs: number;
  /** Wall time during which some calls worked while others waited for admission. */
  readonly crowdedMs: number;
  /** The most calls that waited for admission at once. */
  readonly queueHighWater: number;
  /** The calls that wait for admission now. A flow's nodes do not tell. */
  readonly queued?: number;
}

/** A step's statistics as they are written. */
export interface StatsRecord {
  readonly step: string;
  readonly runs: number;
  readonly items: number;
  readonly bytes_in: number;
  readonly bytes_out: number;
  readonly busy_seconds: number;
  readonly waiting_seconds: number;
  readonly queue_high_water: number;
}

interface OfStep {
  /** The step's name. Two steps with no target may share one; `index` never repeats. */
  readonly step: string;
  readonly index: number;
  readonly urn: string;
}

/** Both are undefined outside a map. */
export interface ItemPlace {
  readonly item: number | undefined;
  /** The item's file, or the start of its text. */
  readonly source: string | undefined;
  /** @internal Only in a run that has an observer: the id of the item's row. */
  readonly row?: string;
}

interface OfCall extends OfStep, ItemPlace {}

/** Sent at each change of state, and at most ten times a second in between. */
export interface StepEvent extends OfStep {
  readonly type: 'step';
  readonly state: StepState;
  /** The step whose failure aborted this one. */
  readonly abortedBy?: string | undefined;
  /** From 0 to 1. It never goes down. */
  readonly progress: number;
  /** The progress of the whole run, from 0 to 1. */
  readonly runProgress: number;
  readonly runs: RunCounts;
  readonly statistics: StepStatistics;
}

/** One request has ended: a call of the step, or a batch of calls. Sent only if `measured`. */
export interface SpanEvent extends OfStep {
  readonly type: 'span';
  /** On the runtime's clock. */
  readonly startMs: number;
  readonly endMs: number;
  readonly runs: number;
  /** The same request served other steps too. */
  readonly fused: boolean;
}

export interface StopCounts {
  readonly tapsClosed: number;
  readonly feedsStopped: number;
  readonly feedsEnded: number;
}

export interface FeedItem {
  /** Counts delivered items, so it has no gaps. */
  readonly index: number;
  readonly bytes: number;
  readonly meta: Readonly<Record<string, unknown>> | undefined;
}

/** What the engine emits. It prints nothing itself. */
export type RunEvent =
  | StepEvent
  | SpanEvent
  | ({ readonly type: 'log'; readonly level: string; readonly message: string } & Partial<OfCall>)
  /** Something that the user should know, and that is no failure. */
  | { readonly type: 'note'; readonly message: string }
  /** A line that a cartridge wrote to its stderr. */
  | { readonly type: 'stderr'; readonly cartridge: string; readonly line: string }
  /** A cartridge has failed while it had no request, so no item can be blamed. */
  | { readonly type: 'crashed'; readonly failure: Failure }
  /** A cartridge is on its way from a registry. `flaw` is why the installed copy is not used. */
  | {
      readonly type: 'download';
      readonly cartridge: string;
      readonly received: number;
      readonly size: number;
      readonly flaw: string | undefined;
    }
  | ({ readonly type: 'retried'; readonly attempt: number; readonly failure: Failure } & OfCall)
  | ({ readonly type: 'tolerated' | 'dropped'; readonly failure: Failure } & OfCall)
  | ({ readonly type: 'skipped'; readonly absent: readonly string[] } & OfCall)
  /** Items that a feed opened by the host has just delivered. Each event adds to the last. */
  | { readonly type: 'feed_items'; readonly input: string; readonly items: readonly FeedItem[] }
  | { readonly type: 'not_produced'; readonly output: string; readonly urn: string };

export type Emit<Event = RunEvent> = (event: Event) => void;

/** The last state of a step that was still running when its run was ended for this reason. */
export function cutShort(reason: Failure | undefined): Pick<StepEvent, 'state' | 'abortedBy'> {
  if (reason?.code === 'CANCELLED') return { state: 'cancelled' };
  return { state: 'aborted', abortedBy: (reason?.cause as Failure | undefined)?.step };
}
