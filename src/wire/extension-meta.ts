import type { Cap, CapOutput } from '../caps/cap.js';
import { MediaUrn } from '../caps/media-urn.js';
import type { Meta } from '../values/item.js';
import type { StreamHeader } from './streams.js';

/* The metas of three extensions: fusion, batches and sharing. docs/protocol.md tells how they are used. */

/** In the meta of a REQ. */
export interface RequestMeta extends Meta {
  /** The caps that follow the request's own, each on the main output of the one before. */
  readonly then?: readonly string[];
  /** How many calls it is for. Each input stream without `stage`, or with `each`, has a value for every one. */
  readonly calls?: number;
  /** A failure ends the batch, and the calls after it are handed back. */
  readonly stopsAtFailure?: boolean;
  /** A call that takes long may go on as a plain response, so that its output is passed on as it comes. */
  readonly mayStream?: boolean;
  /** It is no call: its one stream is a value that later requests name by this number, until it is cancelled. */
  readonly share?: number;
  /** It is to be served by a process that does nothing else. Only a fleet is told. */
  readonly alone?: boolean;
  /** A plain request is asked for a `StageReport`. */
  readonly timed?: boolean;
  /** For each cap of the request, if the metadata of one has `wiring`. */
  readonly wirings?: readonly Wiring[];
}

/** In the meta of an input stream. */
export interface InputMeta extends Meta {
  /** It is an argument of the cap at this position in the request. */
  readonly stage?: number;
  /** It is an argument with a value for each call. */
  readonly each?: boolean;
  /** How many of its items each call gets, or -1 for none. It is left out if each gets one. */
  readonly counts?: readonly number[];
  /** It is empty, and stands for a shared value. */
  readonly shared?: number;
}

export type StageTally = readonly [busyMs: number, itemsOut: number, bytesOut: number];

/** The level of a LOG whose message is a `StageReport`, as JSON. */
export const STAGE_LEVEL = 'stage';

/** What one cap of a fused request has done since its last report. */
export interface StageReport {
  readonly tally: StageTally;
  readonly ending?: 'done' | 'failed' | undefined;
}

const BATCH_URN = 'media:batch';

/** The response to a batch is one sequence, in which each report is followed by the values that it announces. */
export const BATCH_HEADER: StreamHeader = {
  label: BATCH_URN,
  output: BATCH_URN,
  isSequence: true,
  unbounded: false,
};

export const BATCH_OUTPUT: CapOutput = {
  name: 'batch',
  urn: MediaUrn.parse(BATCH_URN),
  optional: false,
  carriesInput: false,
  isSequence: true,
  streaming: false,
  description: 'batch',
};

/** The definition that the response to a batch is held to. `cap` is the last of the request. */
export function asBatch(cap: Cap): Cap {
  const mainOutput = cap.mainOutput && { ...cap.mainOutput, optional: true };
  return { ...cap, outputs: mainOutput ? [BATCH_OUTPUT, mainOutput] : [BATCH_OUTPUT], mainOutput };
}

/** The meta of an empty item. It tells of the calls that have ended since the last one. */
export interface BatchReport extends Meta {
  /** How many succeeded. The values of the first output follow, then those of the second. */
  readonly done: number;
  /** For each output, as in `InputMeta`. */
  readonly counts?: readonly (readonly number[] | null)[];
  /** The call after those has failed, at this stage. The rest is as in an ERR. */
  readonly failure?: Meta & { readonly stage: number };
  /** The calls from this one on will not be made here. */
  readonly handedBack?: number;
  /** The call after those gives its main output as a stream of its own, and ends as the request does. */
  readonly streams?: boolean;
  /** The function waits rather than computes, with the process free for other work. */
  readonly waiting?: boolean;
  /** What has gone into the first stage, measured as what the stages give is. */
  readonly bytesIn: number;
  readonly stages: readonly StageTally[];
}

/** What the streams of a request do not show of its step. */
export interface Wiring {
  /** The arguments that no node is bound to: constants, defaults and what `--arg` sets. */
  readonly constants: readonly string[];
  /** The file extension for the planned type of the main input; `bin` if that says nothing. */
  readonly extension: string;
  /** How later steps take its results. The key of `--resume` lacks it, so only caps that opt out get it. */
  readonly readAs?: 'text' | 'bytes' | 'both';
}
