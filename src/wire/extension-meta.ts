import type { Cap, CapOutput } from '../caps/cap.js';
import { MediaUrn } from '../caps/media-urn.js';
import type { ItemPlace } from '../events/events.js';
import type { Meta } from '../values/item.js';
import type { StreamHeader } from './streams.js';

/* The frame meta that our extensions add. docs/protocol.md tells how it is used. */

/** In the meta of a REQ. */
export interface RequestMeta extends Meta {
  /** The caps that follow the request's own, each on the main output of the one before. */
  readonly then?: readonly string[];
  /** The caps from this position on are called for each item that the one before them gives. */
  readonly mapsFrom?: number;
  /** The calls in the batch. Input streams without `stage`, or with `each`, have a value per call. */
  readonly calls?: number;
  /**
   * What a batch does when a call fails. With `stop` it hands the rest back, and with `defer` it
   * tells of the failure in its next report. Otherwise it reports at once, and goes on.
   */
  readonly onFailure?: 'stop' | 'defer';
  /** A batch sends a report before each cap of each call, which shows where its process has died. */
  readonly reportsEach?: boolean;
  /** A call that takes long may go on as a plain response, so that its output is passed on as it comes. */
  readonly mayStream?: boolean;
  /** The request only stores its stream, which others name by this number, until it is cancelled. */
  readonly share?: number;
  /** The request needs a process that does nothing else. Sent only to a fleet. */
  readonly alone?: boolean;
  /** Asks for a `CALL_STARTED` log when the first call starts. */
  readonly announcesStart?: boolean;
  /** The step's `timeout=`. */
  readonly timeoutMs?: number;
  /** Under `rate=`: the time between two starts, and how many processes share that rate. */
  readonly pace?: { readonly intervalMs: number; readonly workers: number };
  /** The step is a key farm, so what the function remembers must not be lost in silence. */
  readonly keepsState?: boolean;
  /** Asks a plain request for a `StageReport`. */
  readonly timed?: boolean;
  /** If a cap's metadata has `source`: the path of the file that each call's item came from, or that of all. */
  readonly sources?: readonly (string | null)[];
  /** For each call whose input is sent empty, the path of the file that is that input. Only for a process of the run's own. */
  readonly inputFiles?: readonly (string | null)[];
  /** For each cap of the request, if the metadata of one has `wiring`. */
  readonly wirings?: readonly Wiring[];
}

/** In the meta of an input stream. */
export interface InputMeta extends Meta {
  /** The stream is an argument of the cap at this position in the request. */
  readonly stage?: number;
  /** The stream is an argument with a value for each call. */
  readonly each?: boolean;
  /** How many of its items each call gets, or -1 for none. It is left out if each gets one. */
  readonly counts?: readonly number[];
  /** The stream is empty, and stands for the shared value with this number. */
  readonly shared?: number;
}

export type StageTally = readonly [busyMs: number, itemsOut: number, bytesOut: number];

/** The level of a LOG whose message is a `StageReport`, as JSON. */
export const STAGE_LEVEL = 'stage';

/** What one cap of a fused request has done since its last report. */
export interface StageReport {
  readonly tally: StageTally;
  readonly ending?: 'done' | 'failed' | undefined;
  /** From `mapsFrom` on: the calls that have succeeded, and the item of one that has failed. */
  readonly calls?: number;
  readonly item?: ItemPlace | undefined;
}

/** After this long the calls of a batch not yet begun go back to the host, which can spread them out. */
export const MAX_BATCH_MS = 75;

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

/** The definition that a batch's response is audited against. `cap` is the request's last cap. */
export function asBatch(cap: Cap): Cap {
  const mainOutput = cap.mainOutput && { ...cap.mainOutput, optional: true };
  return { ...cap, outputs: mainOutput ? [BATCH_OUTPUT, mainOutput] : [BATCH_OUTPUT], mainOutput };
}

/** The same for a request with `mapsFrom`, which gives the results of all items as one sequence. */
export function asMapped(cap: Cap): Cap {
  const mainOutput = { ...cap.mainOutput!, optional: false, isSequence: true, streaming: true };
  return { ...cap, outputs: [mainOutput], mainOutput };
}

/** Reports the calls that have ended since the last report. It is sent as an empty item's meta. */
export interface BatchReport extends Meta {
  /** How many succeeded. The values of the first output follow, then those of the second. */
  readonly done: number;
  /** For each output, as in `InputMeta`. */
  readonly counts?: readonly (readonly number[] | null)[];
  /** The calls that failed: `at` counts among those of this report. The other keys are as in an ERR. */
  readonly failures?: readonly (Meta & { readonly at: number; readonly stage: number })[];
  /** Under `reportsEach`: the next call is about to enter this stage. */
  readonly stage?: number;
  /** The calls from this one on will not be made here. */
  readonly handedBack?: number;
  /** The next call gives its main output as a stream of its own, and ends with the request. */
  readonly streams?: boolean;
  /** The function waits rather than computes, with the process free for other work. */
  readonly waiting?: boolean;
  /** The bytes that have gone into the first stage, measured as in `StageTally`. */
  readonly bytesIn: number;
  readonly stages: readonly StageTally[];
}

/** What the streams of a request do not show of its step. */
export interface Wiring {
  /** The arguments that no node is bound to: constants, defaults and what `--arg` sets. */
  readonly constants: readonly string[];
  /** The file extension for the planned type of the main input; `bin` if that says nothing. */
  readonly extension: string;
  /** How later steps read the result. Sent only to caps that opt out of `--resume`. */
  readonly readAs?: 'text' | 'bytes' | 'both';
}
