import { JetStreamApiError } from '@nats-io/jetstream';
import {
  AuthorizationError,
  ConnectionError,
  PermissionViolationError,
} from '@nats-io/transport-node';

import { type Failure, toFailure } from '../../events/failure.js';
import { type FleetGroup, titleOf } from '../groups.js';
import { peerFailure } from '../peers.js';
import { BrokerNames } from './names.js';

/** JetStream's codes for a full account, server and stream. */
const STORE_FULL = [10002, 10023, 10077];

/** Hints by the text of an error. The first match wins. */
const HINTS: readonly (readonly [RegExp, string])[] = [
  [/certificate/, 'see `tls_ca`, `tls_cert` and `tls_key`'],
  [/max(imum |_)payload/i, 'raise its max_payload'],
  [/maximum subscriptions/, 'raise its max_subscriptions'],
  [/number of streams/, "each run needs one stream: raise the account's max_streams"],
  [/maximum consumers/, "a run needs one consumer for each cap: raise the account's max_consumers"],
  [
    /resource|max(imum)? bytes/,
    'give JetStream more file storage, for the account and its streams',
  ],
];

/** Turns an error of the broker or its client into a failure with a hint. */
export function brokerFailure(group: FleetGroup, thrown: unknown): Failure {
  const broker = `the broker of ${titleOf(group)}`;
  if (thrown instanceof AuthorizationError) {
    const hint = 'give a user and password, or a token, in `broker`; or set `credentials`';
    return peerFailure(`${broker} refused the credentials`, hint);
  }
  if (lacksTls(thrown)) {
    const hint = 'start nats-server with --tls, or use nats:// and no `tls_` keys';
    return peerFailure(`${broker} does not offer TLS`, hint);
  }
  const denial = denialIn(thrown);
  if (denial !== undefined) {
    const action = denial.operation === 'publish' ? 'publish' : 'subscribe';
    const both = `${new BrokerNames(group.name, '*').all} and _INBOX.>`;
    const hint = `let the user publish and subscribe to ${both}, and publish to $JS.API.> and $JS.ACK.>`;
    return peerFailure(`${broker} denied permission to ${action} to ${denial.subject}`, hint);
  }
  const { message } = toFailure(thrown);
  const hint = HINTS.find(([words]) => words.test(message))?.[1];
  return peerFailure(`${broker} cannot be used: ${message.trim()}`, hint);
}

export function denialIn(thrown: unknown): PermissionViolationError | undefined {
  const { cause } = (thrown ?? {}) as Error;
  return [thrown, cause].find((each) => each instanceof PermissionViolationError);
}

/** The client reports missing TLS with the same class as an unreachable server. */
export function lacksTls(thrown: unknown): boolean {
  return thrown instanceof ConnectionError && thrown.message.includes("does not support 'tls'");
}

export function isStoreFull(thrown: unknown): boolean {
  return thrown instanceof JetStreamApiError && STORE_FULL.includes(thrown.code);
}
