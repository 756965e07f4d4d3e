import type { Meta } from '../stream/item.js';
import type { StreamHeader } from './streams.js';

/*
 * Two extensions. A fused request runs its own cap and then the caps in `then`, each on the main
 * output of the one before. Every argument comes before the input, with `stage` in its stream's
 * meta, and the response is that of the last cap.
 *
 * With `runs`, it is also a batch: the input has one item for each run of a map, and the response
 * is one sequence, in which each report is followed by the values that it announces.
 */

/** In the meta of the REQ. */
export interface FusedHead extends Meta {
  readonly then: readonly string[];
}

/**
 * The level of a LOG whose message is a `StageReport`, as JSON. A plain request sends one too, of
 * the time that it took, if the meta of its REQ has `timed`.
 */
export const STAGE_LEVEL = 'stage';

/** What one cap of a fused request has done since its last report. */
export interface StageReport {
  readonly tally: StageTally;
  readonly ending?: 'done' | 'failed' | undefined;
}

/** The output that the response to a batch is sent as. */
export const RUNS_OUTPUT = 'media:runs';
export const RUNS_HEADER: StreamHeader = {
  label: RUNS_OUTPUT,
  output: RUNS_OUTPUT,
  isSequence: true,
  unbounded: false,
};

export interface RunsHead extends FusedHead {
  readonly runs: number;
  /** None may be handed back, since later batches would overtake it. */
  readonly inOrder: boolean;
}

/** In `counts`, for a run whose optional output did not fire. */
export const ABSENT = -1;

/** The meta of an empty item. It tells of the runs that have ended since the last one. */
export interface RunsReport extends Meta {
  /** How many succeeded. */
  readonly done: number;
  /** How many values each gave. It is left out if each gave one. */
  readonly counts?: readonly number[];
  /** The run after those failed, at this stage. The rest is as in an ERR. */
  readonly failure?: Meta & { readonly stage: number };
  /** The runs from this one on will not be made here, because an earlier one was slow. */
  readonly handedBack?: number;
  /** The function waits rather than computes, with the process free for other work. */
  readonly waiting?: boolean;
  /** What has gone into the first stage, measured as what the stages give is. */
  readonly bytesIn: number;
  readonly stages: readonly StageTally[];
}

type StageTally = readonly [busyMs: number, itemsOut: number, bytesOut: number];
