import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { unescape } from 'node:querystring';

import { type ConnectionOptions, type NatsConnection } from '@nats-io/transport-node';
import { connect, credsAuthenticator } from '@nats-io/transport-node';
import { ConnectionError, TimeoutError } from '@nats-io/transport-node';

import { toFailure } from '../../events/failure.js';
import { systemClock } from '../../async/clock.js';
import type { Scope } from '../../async/scope.js';
import { ignore } from '../../async/waiting.js';
import { type BrokerFile, type FleetGroup, titleOf } from '../groups.js';
import { peerLost } from '../peers.js';
import { lacksTls, brokerFailure } from './broker-errors.js';

export const RETRY_MS = 250;
const ATTEMPT_MS = 5000;

/** Tries to connect for `connectMs`. A refusal is not retried. */
export async function dialBroker(
  group: FleetGroup,
  { connectMs, reconnectMs }: { readonly connectMs: number; readonly reconnectMs: number },
  scope: Scope,
): Promise<NatsConnection> {
  const options: ConnectionOptions = {
    ...accessTo(group),
    servers: group.broker.host,
    name: `capdag ${group.name}`,
    timeout: ATTEMPT_MS,
    maxReconnectAttempts: -1,
    reconnectTimeWait: RETRY_MS,
    reconnectJitterTLS: RETRY_MS,
    pingInterval: Math.max(1000, reconnectMs / 6),
    noAsyncTraces: true,
  };
  const deadline = systemClock.now() + connectMs;
  for (;;) {
    try {
      return await scope.race(connect(options), (late) => void late.close().catch(ignore));
    } catch (thrown) {
      scope.throwIfCancelled();
      if (!isUnreachable(thrown)) throw brokerFailure(group, thrown);
      if (systemClock.now() >= deadline) {
        const within = connectMs > 0 ? ` within ${connectMs / 1000} s` : '';
        const lost = peerLost(`the broker of ${titleOf(group)} was not reached${within}`);
        throw lost.with({ context: [toFailure(thrown).message] });
      }
    }
    await scope.sleep(systemClock, RETRY_MS);
  }
}

function isUnreachable(thrown: unknown): boolean {
  if (lacksTls(thrown)) return false;
  if (thrown instanceof TimeoutError || thrown instanceof ConnectionError) return true;
  const { syscall, code } = (thrown ?? {}) as NodeJS.ErrnoException;
  return syscall !== undefined || code === 'ECONNRESET' || thrown instanceof AggregateError;
}

/** Credentials are passed separately from the address, because the client's errors quote that. */
function accessTo({ broker, files, table }: FleetGroup): ConnectionOptions {
  const read = (key: BrokerFile): Buffer | undefined => {
    try {
      return files[key] === undefined ? undefined : readFileSync(files[key]);
    } catch (thrown) {
      return table.refuse(key, `names a file that cannot be read: ${toFailure(thrown).message}`);
    }
  };
  const [user, pass] = [unescape(broker.username), unescape(broker.password)];
  const [ca, cert, key] = (['tls_ca', 'tls_cert', 'tls_key'] as const).map((each) =>
    read(each)?.toString(),
  );
  const credentials = read('credentials');
  // Without `host`, Node would hold the certificate of a bare address to the name localhost.
  const host = broker.hostname.replace(/^\[|\]$/g, '');
  const tls = { ca, cert, key, ...(isIP(host) > 0 && { host }) };
  return {
    ...(pass ? { user, pass } : user && { token: user }),
    ...(credentials && { authenticator: credsAuthenticator(credentials) }),
    ...((broker.protocol === 'tls:' || ca || cert) && { tls }),
  };
}
