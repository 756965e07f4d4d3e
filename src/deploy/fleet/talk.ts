import { createHash } from 'node:crypto';

import type { Cap } from '../../caps/cap.js';
import type { Failure, FailureFacts } from '../../events/failure.js';
import type { ExpectedStep } from '../../project/provider.js';
import type { Meta } from '../../values/item.js';
import type { LogEntry } from '../../wire/attribution.js';
import type { NetworkPolicy } from '../../wire/protocol-options.js';
import type { Reason, Ruling } from '../peers.js';

/*
 * What a driver and its workers say to one another, each message under the run's seal.
 *
 *     driver   beacon        beacon            job             beacon, with the verdict
 *     worker         offer         enlist, here    log, result
 */

/** Raised whenever a message, or what is kept on the broker, changes. Jobs hold frames, with their extensions. */
export const FLEET_VERSION = 11;

/** The driver's sign of life. It says all that a worker must know, so any may be missed. */
export interface Beacon {
  readonly version: number;
  readonly purpose: 'run' | 'look';
  readonly phase: 'asking for caps' | 'planning' | 'working';
  /** Of the jobs up to `lastJob`, only these are still wanted. */
  readonly open: readonly number[];
  readonly lastJob: number;
  /** How many have served the run. */
  readonly workers: number;
  readonly verdict?: Ruling | undefined;
}

/** A cap that the run needs. It is only ever looked up among the worker's own. */
export interface LaneTerms {
  readonly cartridge: string;
  readonly alias: string;
  readonly definition: string;
  /** Of each step that uses it. */
  readonly bindings: readonly ExpectedStep['bindings'][];
}

/** The answer to `enlist`. It is sealed for the worker's nonce, so an old run cannot be replayed. */
export interface Terms {
  readonly lanes: readonly LaneTerms[];
  /** A job whose worker has been silent for this long goes to another. */
  readonly ackWaitMs: number;
}

/** A value that stays with the driver or worker that made it, until another asks for its parts. */
export interface Reference {
  readonly holder: string;
  readonly id: number;
  readonly parts: number;
}

/** Bytes that fit in their message, or where to ask for them. */
export type Parcel = Uint8Array | Reference;

export interface Job {
  readonly id: number;
  /** That of the REQ. */
  readonly meta?: Meta | undefined;
  readonly network: NetworkPolicy;
  /** Processes on each worker. */
  readonly workers: number;
  /** Its result must name its maker. */
  readonly vouched: boolean;
  readonly input: Parcel;
}

export interface Maker {
  readonly worker: string;
  /** What stands for the code that it ran. Nothing if that has changed meanwhile. */
  readonly code?: string | undefined;
}

export interface Result {
  readonly say: 'result';
  readonly id: number;
  /** As far as it came. */
  readonly output: Parcel;
  readonly failure?: FailureFacts | undefined;
  readonly maker?: Maker | undefined;
}

export type Report =
  /** Its cartridges, as deflated JSON. */
  | { readonly say: 'offer'; readonly cartridges: Uint8Array }
  | { readonly say: 'enlist'; readonly nonce: string }
  | { readonly say: 'here'; readonly worker: string }
  | { readonly say: 'unfit'; readonly worker: string; readonly reason: Reason }
  | { readonly say: 'log'; readonly id: number; readonly entry: LogEntry }
  | { readonly say: 'stderr'; readonly cartridge: string; readonly line: string }
  | { readonly say: 'no room'; readonly id: number }
  | Result;

/** What stands for the code of a lane's cap. */
export interface Question {
  readonly nonce: string;
  readonly lane: number;
  readonly args: Readonly<Record<string, string>>;
}

export type Answer = { readonly text: string } | { readonly reason: Reason };

export function definitionOf(cap: Cap): string {
  return createHash('sha256').update(JSON.stringify(cap.definition)).digest('base64');
}

/** Three texts of this length, at three bytes a character, fit in a message. */
export function maxCharacters(maxPayload: number): number {
  return maxPayload >> 4;
}

/** As much of a failure's texts as one message has room for. */
export function shortened(
  { message, context = [], hint }: Pick<FailureFacts, 'message' | 'context' | 'hint'>,
  maxPayload: number,
): Reason {
  const max = maxCharacters(maxPayload);
  const lines = context.join('\n');
  return {
    message: message.slice(0, max),
    context: lines.length > max ? lines.slice(-max).split('\n') : [...context],
    hint: hint?.slice(0, max),
  };
}

export function factsOf(failure: Failure, maxPayload: number): FailureFacts {
  const { kind, class: blame, code } = failure;
  return { kind, class: blame, code, ...shortened(failure, maxPayload) };
}
