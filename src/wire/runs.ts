import type { Meta } from '../stream/item.js';

/*
 * An extension: one request for many runs of a map. Its main stream is a sequence with one item
 * per run. Each run goes through the request's cap and then through the caps in `then`, whose
 * arguments have `stage` in their stream's meta. The response is one sequence, in which each
 * report is followed by the values that it announces.
 */

/** The output that the response is sent as. */
export const RUNS_OUTPUT = 'media:runs';

/** In the meta of the REQ. */
export interface RunsHead extends Meta {
  readonly runs: number;
  /** None may be handed back, since later batches would overtake it. */
  readonly inOrder: boolean;
  readonly then: readonly string[];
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
  /** The function has been waiting for a while, with the process free for other work. */
  readonly waiting?: boolean;
  readonly stages: readonly StageTally[];
}

export type StageTally = readonly [busyMs: number, itemsOut: number, bytesOut: number];
