import { constants } from 'node:crypto';
import * as tls from 'node:tls';

export interface HostPort {
  readonly host: string;
  readonly port: number;
}

const IDENTITY = 'capdag';

const SUITE: tls.SecureContextOptions = {
  minVersion: 'TLSv1.3',
  // A key that is given by callback is bound to SHA-256, so the suite must use that hash.
  ciphers: 'TLS_AES_128_GCM_SHA256',
  // No authority is trusted, and loading Node's own would take longer than the handshake.
  ca: [],
};

/** Why a handshake failed, as far as that can be told. */
type HandshakeProblem = 'wrong key' | 'no key' | 'unreachable';

/** A wrong pre-shared key shows only as an alert. Which alert depends on the OpenSSL version. */
const WRONG_KEY = /ALERT_(DECRYPT_ERROR|ILLEGAL_PARAMETER)|BINDER_DOES_NOT_VERIFY/;

export function handshakeProblemOf({
  code = '',
  syscall,
}: NodeJS.ErrnoException): HandshakeProblem {
  if (WRONG_KEY.test(code)) return 'wrong key';
  return /SSL|CERT|VERIFY|EPROTO|NO_KEY/.test(code) && !syscall ? 'no key' : 'unreachable';
}

/** Without the key, TLS falls back on certificates, which prove nothing here. */
function requireKey(socket: tls.TLSSocket, onKeyed: () => void): void {
  if (!socket.isSessionReused()) {
    const refusal = new Error('the handshake did not use the secret');
    socket.destroy(Object.assign(refusal, { code: 'NO_KEY' }));
    return;
  }
  socket.setNoDelay(true);
  onKeyed();
}

/** Nothing may be written before `onKeyed`. A failure is the socket's `error` event. */
export function connectKeyed(address: HostPort, key: Buffer, onKeyed: () => void): tls.TLSSocket {
  const socket = tls.connect({
    ...SUITE,
    host: address.host,
    port: address.port,
    pskCallback: () => ({ psk: key, identity: IDENTITY }),
    checkServerIdentity: () => undefined,
  });
  return socket.once('secureConnect', () => requireKey(socket, onKeyed));
}

export function keyedServer(key: Buffer, onKeyed: (socket: tls.TLSSocket) => void): tls.Server {
  const options: tls.TlsOptions = {
    ...SUITE,
    // A ticket would be a second way to a session that counts as reused.
    secureOptions: constants.SSL_OP_NO_TICKET,
    pskCallback: (_, identity) => (identity === IDENTITY ? key : null),
  };
  return tls.createServer(options, (socket) => {
    socket.on('error', () => socket.destroy());
    requireKey(socket, () => onKeyed(socket));
  });
}
