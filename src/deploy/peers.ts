import * as v from 'valibot';

import { Failure } from '../events/failure.js';
import type { Verdict } from '../events/verdict.js';

/* What goes wrong between hosts, and how failures and verdicts pass from one to another. */

export const reasonShape = v.object({
  message: v.string(),
  context: v.optional(v.array(v.string()), []),
  hint: v.optional(v.string()),
});

export type Reason = v.InferInput<typeof reasonShape>;

export function reasonOf({ message, context, hint }: Failure): Reason {
  return { message, context: [...context], ...(hint !== undefined && { hint }) };
}

/** The verdict, as a driver sends it to its groups. */
export const verdictShape = v.object({
  outcome: v.picklist(['completed', 'failed', 'tolerated', 'stopped', 'aborted']),
  exit: v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(255)),
  reason: v.optional(reasonShape),
});

export type SerializedVerdict = v.InferInput<typeof verdictShape>;

export function serializeVerdict({ outcome, exit, failure }: Verdict): SerializedVerdict {
  return { outcome, exit, reason: failure && reasonOf(failure) };
}

export function verdictOf({ outcome, exit, reason }: SerializedVerdict, driver: string): Verdict {
  return { outcome, exit, ...(reason && { failure: peerFailed(driver, reason) }) };
}

export function peerLost(message: string, hint?: string): Failure {
  return new Failure({ kind: 'PeerLost', class: 'environment', code: 'PEER_LOST', message, hint });
}

export function peerFailure(message: string, hint?: string): Failure {
  const facts = { kind: 'PeerFailed', class: 'environment', code: 'PEER_FAILED' } as const;
  return new Failure({ ...facts, message, hint });
}

/** `peer` is its name and address, as in "the group B at 127.0.0.1:7000". */
export function peerFailed(peer: string, { message, context, hint }: Reason): Failure {
  return peerFailure(`${peer} failed: ${message}`, hint).with({ context });
}

export function secretRefused(peer: string): Failure {
  const facts = { kind: 'SecretRefused', class: 'environment', code: 'SECRET_REFUSED' } as const;
  const hint = 'give every host the same secret';
  return new Failure({ ...facts, message: `${peer} refused the secret`, hint });
}
