import { hash } from 'node:crypto';

import type { Cap } from '../../caps/cap.js';
import type { Failure, FailureFacts } from '../../events/failure.js';
import type { ExpectedStep } from '../../project/provider.js';
import type { Meta } from '../../values/item.js';
import type { LogEntry } from '../../wire/frame-meta.js';
import type { NetworkPolicy } from '../../wire/protocol-options.js';
import type { Reason, SerializedVerdict } from '../peers.js';

/*
 * The messages between a driver and its workers. All are encrypted with the run's `MessageCipher`.
 *
 *     driver   heartbeat       heartbeat               job              heartbeat with the verdict
 *     worker             offer           register, here    log, result
 */

/** Raise it when a message, the queue's layout, or the frames and extensions in a job change. */
export const FLEET_VERSION = 12;

/** Sent at intervals. Each holds the driver's whole state, so a worker may miss any. */
export interface DriverHeartbeat {
  readonly version: number;
  readonly purpose: 'run' | 'look';
  readonly phase: 'asking for caps' | 'planning' | 'working';
  /** Of the jobs up to `lastJob`, only these are still wanted. */
  readonly open: readonly number[];
  readonly lastJob: number;
  /** How many workers have served the run. */
  readonly workers: number;
  readonly verdict?: SerializedVerdict | undefined;
}

/** A cap that the run needs. A worker only looks it up among its own, and loads no code for it. */
export interface RequiredCap {
  readonly cartridge: string;
  readonly alias: string;
  /** From `definitionDigestOf`. */
  readonly definition: string;
  /** The bindings of each step that uses it. */
  readonly bindings: readonly ExpectedStep['bindings'][];
}

/** The reply to `register`. It is bound to the worker's nonce, so an old run cannot be replayed. */
export interface RunConfig {
  /** Jobs and queries name a cap by its index here. */
  readonly caps: readonly RequiredCap[];
  /** A job whose worker has been silent for this long goes to another. */
  readonly ackWaitMs: number;
}

/** A large value. It stays with the process that made it until its parts are fetched. */
export interface BlobReference {
  readonly holder: string;
  readonly id: number;
  readonly parts: number;
}

/** A value's bytes, or a reference if they do not fit in the message. */
export type BlobHandle = Uint8Array | BlobReference;

export interface Job {
  readonly id: number;
  /** The metadata of the REQ frame. */
  readonly meta?: Meta | undefined;
  readonly network: NetworkPolicy;
  /** Processes on each worker. */
  readonly workers: number;
  /** The result must include its `origin`. */
  readonly needsOrigin: boolean;
  readonly input: BlobHandle;
}

export interface JobOrigin {
  readonly worker: string;
  /** The digest of the code that it ran. Undefined if the code has changed meanwhile. */
  readonly code?: string | undefined;
}

export interface JobResult {
  readonly say: 'result';
  readonly id: number;
  /** The recorded response, which is partial after a failure. */
  readonly output: BlobHandle;
  readonly failure?: FailureFacts | undefined;
  readonly origin?: JobOrigin | undefined;
}

export type WorkerMessage =
  /** Its cartridges, as deflated JSON. */
  | { readonly say: 'offer'; readonly cartridges: Uint8Array }
  | { readonly say: 'register'; readonly nonce: string }
  | { readonly say: 'here'; readonly worker: string }
  | { readonly say: 'unfit'; readonly worker: string; readonly reason: Reason }
  | { readonly say: 'log'; readonly id: number; readonly entry: LogEntry }
  | { readonly say: 'stderr'; readonly cartridge: string; readonly line: string }
  | { readonly say: 'no room'; readonly id: number }
  | JobResult;

/** Asks a worker for the digest of a cap's code. */
export interface CodeQuery {
  readonly nonce: string;
  readonly capIndex: number;
  readonly args: Readonly<Record<string, string>>;
}

export type CodeReply = { readonly text: string } | { readonly reason: Reason };

export function definitionDigestOf(cap: Cap): string {
  return hash('sha256', JSON.stringify(cap.definition), 'base64');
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

export function failureFactsOf(failure: Failure, maxPayload: number): FailureFacts {
  const { kind, class: blame, code, retryAfter } = failure;
  return { kind, class: blame, code, retryAfter, ...shortened(failure, maxPayload) };
}
