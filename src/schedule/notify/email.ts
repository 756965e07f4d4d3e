import { hostname } from 'node:os';
import { unescape } from 'node:querystring';

import { Failure } from '../../events/failure.js';
import { isLoopback } from '../../registry/address.js';
import { emailOf, type NotificationBody } from './message.js';

const FORM = 'smtp://USER:PASSWORD@HOST:587';

/** Throws if the environment names none. */
export function mailServer(): URL {
  const written = process.env.CAPDAG_SMTP_URL?.trim();
  const url = URL.parse(written ?? '');
  // A password with a bare `/`, `?` or `#` would be read as the host's port and a path.
  const isPlain = url?.hostname && /^\/?$/.test(url.pathname + url.search + url.hash);
  if (isPlain && /^smtps?:$/.test(url.protocol)) return url;
  const message = written
    ? `CAPDAG_SMTP_URL is not of the form ${FORM}, with the password percent-encoded`
    : `CAPDAG_SMTP_URL is not set to a mail server, such as ${FORM}`;
  throw new Failure({ kind: 'NotDelivered', class: 'environment', message });
}

export function mailSecrets(): string[] {
  const written = process.env.CAPDAG_SMTP_URL ?? '';
  return [written, unescape(URL.parse(written)?.password ?? '')];
}

/** Returns a note if the server refused only some of the addresses. */
export async function mail(
  to: readonly string[],
  id: string,
  message: NotificationBody,
  signal: AbortSignal,
): Promise<string | undefined> {
  const url = mailServer();
  const [user, pass] = [unescape(url.username), unescape(url.password)];
  const secure = url.protocol === 'smtps:';
  const { createTransport } = await import('nodemailer');
  const transport = createTransport({
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (secure ? 465 : 587),
    secure,
    auth: user ? { user, pass } : undefined,
    // A password leaves this host only over TLS. A local relay seldom has a valid certificate.
    requireTLS: user !== '' && !isLoopback(url),
    opportunisticTLS: isLoopback(url),
    tls: { rejectUnauthorized: secure || !isLoopback(url) },
  });
  const { rejected } = await transport.sendMail({
    ...emailOf(message),
    from: process.env.CAPDAG_SMTP_FROM || (user.includes('@') ? user : `capdag@${hostname()}`),
    to: to.map((address) => ({ name: '', address })),
    messageId: `<${id}@capdag>`,
    headers: { 'Auto-Submitted': 'auto-generated' },
    signal,
  });
  return rejected.length > 0 ? `the server refused ${rejected.join(', ')}` : undefined;
}
