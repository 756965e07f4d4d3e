import * as v from 'valibot';

import { Failure } from '../../events/failure.js';

/** Raised whenever the records, or what is said over the channels, change. */
export const LINK_VERSION = 1;

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

export const versionShape = v.object({ version: v.number() });

/** The dialler's first record on each connection. */
export const helloShape = v.object({
  id: v.string(),
  /** It has been welcomed before, so a listener that does not know it has lost its state. */
  resumes: v.boolean(),
  /** It counts its connections, so that one that was held up cannot displace a later one. */
  attempt: count,
  /** How many batches it has had. */
  received: count,
  greeting: v.optional(v.unknown()),
});

export const welcomeShape = v.object({ received: count });

/** A failure as it crosses a link. */
export const reasonShape = v.object({
  message: v.string(),
  context: v.optional(v.array(v.string()), []),
  hint: v.optional(v.string()),
});

export type Reason = v.InferInput<typeof reasonShape>;

export function reasonOf({ message, context, hint }: Failure): Reason {
  return { message, context: [...context], ...(hint !== undefined && { hint }) };
}

/** The last record. `forgotten` answers an attempt to resume a link that is not known. */
export const byeShape = v.object({
  word: v.optional(v.unknown()),
  reason: v.optional(reasonShape),
  forgotten: v.optional(v.boolean()),
});

export type Bye = v.InferInput<typeof byeShape>;

export function peerLost(message: string, hint?: string): Failure {
  return new Failure({ kind: 'PeerLost', class: 'environment', code: 'PEER_LOST', message, hint });
}

/** `peer` is its name and address, as in "the group B at 127.0.0.1:7000". */
export function peerFailed(peer: string, { message, context, hint }: Reason): Failure {
  const facts = { kind: 'PeerFailed', class: 'environment', code: 'PEER_FAILED' } as const;
  return new Failure({ ...facts, message: `${peer} failed: ${message}`, context, hint });
}
