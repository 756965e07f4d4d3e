import { STATUS_CODES } from 'node:http';

import { ignore } from '../../async/waiting.js';
import { Failure } from '../../events/failure.js';
import { ENV_PLACEHOLDER, MIN_SECRET_LENGTH } from '../../project/schedule-keys.js';
import { isLoopback, RegistryAddress } from '../../registry/address.js';
import { proxyFor } from '../../sdk/proxies.js';
import type { NotificationBody } from './message.js';

/** Throws if a variable is not set, or the result is no URL. No message shows any of it. */
export function webhookAddress(written: string): RegistryAddress {
  const filled = written.replace(
    ENV_PLACEHOLDER,
    (_, name: string) => process.env[name] || refuse(`the webhook needs ${name}, which is not set`),
  );
  const address = RegistryAddress.parse(filled.trim());
  if (address && /^https?:$/.test(address.url.protocol)) return address;
  return refuse('the webhook is not an http or https URL');
}

/** Whoever knows a webhook's URL, or its path, can post to it. */
export function webhookSecrets(written: string): string[] {
  const values = [...written.matchAll(ENV_PLACEHOLDER)].map(([, name]) => process.env[name!] ?? '');
  const filled = written.replace(ENV_PLACEHOLDER, (_, name: string) => process.env[name] ?? '');
  const url = URL.parse(filled);
  const parts = url ? [filled, url.pathname + url.search, url.password] : [];
  return [...values, ...parts].filter(({ length }) => length >= MIN_SECRET_LENGTH);
}

/** A redirect is a failure, since it would turn the POST into a GET or send it elsewhere. */
export async function post(
  written: string,
  id: string,
  message: NotificationBody,
  signal: AbortSignal,
): Promise<void> {
  const { url, authorization } = webhookAddress(written);
  const { Agent, ProxyAgent, request } = await import('undici');
  const proxy = isLoopback(url) ? undefined : proxyFor(url);
  const dispatcher = proxy ? new ProxyAgent({ uri: proxy.href, proxyTunnel: false }) : new Agent();
  const headers = { 'content-type': 'application/json', 'user-agent': 'capdag', authorization };
  const options = { method: 'POST', headers, body: JSON.stringify({ id, ...message }) } as const;
  // A signal alone does not end the wait for a connection.
  const end = (): void => void dispatcher.destroy().catch(ignore);
  signal.addEventListener('abort', end);
  try {
    // The library's messages may name the host.
    const { statusCode, body } = await request(url, { ...options, dispatcher, signal }).catch(
      ({ code, name }: NodeJS.ErrnoException) =>
        refuse(`the webhook cannot be reached (${code ?? name})`),
    );
    body.on('error', ignore).destroy();
    if (statusCode >= 300)
      refuse(`the webhook answered ${statusCode} ${STATUS_CODES[statusCode] ?? ''}`);
  } finally {
    end();
  }
}

function refuse(message: string): never {
  throw new Failure({ kind: 'NotDelivered', class: 'environment', message: message.trimEnd() });
}
