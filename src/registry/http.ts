import { STATUS_CODES } from 'node:http';

import { Agent, type Dispatcher, interceptors, Pool, ProxyAgent, request } from 'undici';

import { Failure } from '../events/failure.js';
import { CapError } from '../sdk/errors.js';
import { proxyFor, proxyRefusal } from '../sdk/proxies.js';
import { retryAfterOf } from '../sdk/retry-after.js';
import { Scope } from '../async/scope.js';
import { ignore } from '../async/waiting.js';
import { type RegistryAddress, isLoopback, isPermitted, PERMITTED } from './address.js';
import { registryFailure } from './documents.js';

/** For connections only. undici's pauses cannot be aborted, so `Transfers` retries statuses. */
const RETRY = { maxRetries: 3, minTimeout: 250, statusCodes: [] };
const TRANSIENT_STATUSES = [408, 425, 429, 500, 502, 503, 504];
const MAX_PAUSE_MS = 3000;
const MAX_REDIRECTS = 10;
/** A server that sends less than this in one timeout has stalled, even if it drips. */
const MIN_PROGRESS_BYTES = 4096;

const onlyPermitted: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) => {
  const url = new URL(String(options.origin));
  if (isPermitted(url)) return dispatch(options, handler);
  throw new Error(`it redirects to ${url.origin}, which is not ${PERMITTED}`);
};

function dispatcherFor(origin: string | URL): Dispatcher {
  // The timer in `get` covers these, and what they miss: the endless body of a redirect, say.
  const limits = { connectTimeout: 0, headersTimeout: 0, bodyTimeout: 0 };
  const url = new URL(origin);
  const proxy = proxyFor(url);
  // Plain http is trusted because it stays on this host, so it takes no proxy that is elsewhere.
  if (!proxy || (url.protocol === 'http:' && !isLoopback(proxy))) return new Pool(origin, limits);
  // Many proxies refuse a tunnel to port 80.
  return new ProxyAgent({ ...limits, uri: proxy.href, proxyTunnel: false });
}

/** Requests, through the proxy that the environment names. It loads undici: import it on demand. */
export class Http {
  private readonly dispatcher: Dispatcher;

  constructor(private readonly seconds: number) {
    // The timer in `get` runs on during the pauses between tries, which must not pass for a stall.
    const maxTimeout = Math.min(MAX_PAUSE_MS, (seconds * 1000) / (RETRY.maxRetries + 1));
    this.dispatcher = new Agent({ factory: dispatcherFor }).compose(
      interceptors.retry({ ...RETRY, maxTimeout }),
      onlyPermitted,
      interceptors.redirect({ maxRedirections: MAX_REDIRECTS }),
    );
  }

  /** Hands over the body, piece by piece. False if the server has no such thing. */
  async get(
    address: RegistryAddress,
    take: (bytes: Buffer) => void,
    parent: Scope,
  ): Promise<boolean> {
    const scope = new Scope(parent);
    const stall = (): void => {
      const message = `cannot fetch ${address.shown}: timed out, as the server stalled for ${this.seconds} s`;
      scope.cancel(
        registryFailure('TransferBroken', message, 'try again, or raise `timeout` in [registry]'),
      );
    };
    const timer = setTimeout(stall, this.seconds * 1000);
    let received: number | undefined;
    try {
      const { url, authorization } = address;
      const headers = { 'user-agent': 'capdag', ...(authorization && { authorization }) };
      const options = { dispatcher: this.dispatcher, headers, signal: scope.toSignal() };
      const { statusCode, headers: answered, body } = await scope.race(request(url, options));
      if (statusCode !== 200) {
        body.on('error', ignore).destroy();
        if (statusCode === 404 || statusCode === 410) return false;
        // Past its limit, undici hands over the redirect itself.
        if (statusCode >= 300 && statusCode < 400 && answered.location)
          throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
        throw statusFailure(address, statusCode, retryAfterOf(new Map(Object.entries(answered))));
      }
      received = 0;
      let due = 0;
      for await (const bytes of body as AsyncIterable<Buffer>) {
        take(bytes);
        received += bytes.length;
        if (received < due) continue;
        due = received + MIN_PROGRESS_BYTES;
        timer.refresh();
      }
      return true;
    } catch (thrown) {
      throw scope.reason ?? transferFailure(thrown as Error, address, received);
    } finally {
      clearTimeout(timer);
      scope.close();
    }
  }

  async close(): Promise<void> {
    await this.dispatcher.destroy();
  }
}

/** The failure has a `retryAfter`, possibly 0, exactly if another try may succeed. */
function statusFailure(
  { shown }: RegistryAddress,
  status: number,
  asked: number | undefined,
): Failure {
  const answer = `${shown} answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
  const retryAfter = TRANSIENT_STATUSES.includes(status) ? (asked ?? 0) : undefined;
  const hint = [401, 403].includes(status)
    ? 'check the user and password in its URL: https://USER:PASSWORD@HOST/…'
    : undefined;
  const message = retryAfter ? `${answer}, and asks to wait ${retryAfter} s` : answer;
  return registryFailure('RegistryUnavailable', message, hint).with({ retryAfter });
}

function transferFailure(
  error: Error,
  address: RegistryAddress,
  received: number | undefined,
): Failure {
  if (error instanceof CapError) return error.with({ kind: 'InvalidConfig' });
  if (error instanceof Failure) return error;
  const lead = `cannot fetch ${address.shown}`;
  if (received !== undefined) {
    return registryFailure(
      'TransferBroken',
      `${lead}: its body was cut short after ${received} bytes`,
    );
  }
  const reason = proxyRefusal(error)?.reason ?? reasonFor(error, address);
  return registryFailure('RegistryUnavailable', `${lead}: ${reason}`);
}

/** undici words the faults of a redirect for programmers. */
function reasonFor(
  { message, code }: NodeJS.ErrnoException,
  address: RegistryAddress,
): string | undefined {
  if (message.startsWith('Invalid URL')) return 'it redirects to what is not an http or https URL';
  if (message.startsWith('Redirect loop')) return 'it redirects in a circle';
  // A masked host name may be part of a password, and the system's messages would show it.
  return (address.shown === address.name && message.trim()) || code || message;
}
