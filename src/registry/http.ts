import { STATUS_CODES } from 'node:http';

import { type Dispatcher, EnvHttpProxyAgent, interceptors, request } from 'undici';

import { Failure } from '../events/failure.js';
import { Scope } from '../stream/scope.js';
import { ignore } from '../stream/waiting.js';
import { type Address, isPermitted, PERMITTED } from './address.js';
import { refusal } from './documents.js';

const RETRY = {
  maxRetries: 3,
  minTimeout: 250,
  maxTimeout: 3000,
  statusCodes: [408, 425, 429, 500, 502, 503, 504],
};
/** A server that sends less than this in one timeout has stalled, even if it drips. */
const LEAST_BYTES = 4096;

const onlyPermitted: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) => {
  const url = new URL(String(options.origin));
  if (isPermitted(url)) return dispatch(options, handler);
  throw new Error(`it redirects to ${url.origin}, which is not ${PERMITTED}`);
};

/** Requests, through the proxy that the environment names. It loads undici: import it on demand. */
export class Http {
  private readonly dispatcher: Dispatcher;

  constructor(private readonly seconds: number) {
    // The timer in `get` covers these, and what they miss: the endless body of a redirect, say.
    const limits = { connectTimeout: 0, headersTimeout: 0, bodyTimeout: 0 };
    try {
      // Many proxies refuse a tunnel to port 80.
      this.dispatcher = new EnvHttpProxyAgent({ ...limits, proxyTunnel: false }).compose(
        interceptors.retry(RETRY),
        onlyPermitted,
        interceptors.redirect({ maxRedirections: 10 }),
      );
    } catch {
      const message = '`http_proxy` or `https_proxy` is not a URL such as http://host:3128';
      throw new Failure({ kind: 'InvalidConfig', message });
    }
  }

  /** Hands over the body, piece by piece. False if the server has no such thing. */
  async get(address: Address, take: (bytes: Buffer) => void, parent: Scope): Promise<boolean> {
    const scope = new Scope(parent);
    const stall = (): void => {
      const message = `cannot fetch ${address.name}: timed out, as the server stalled for ${this.seconds} s`;
      scope.cancel(
        refusal('TransferBroken', message, 'try again, or raise `timeout` in [registry]'),
      );
    };
    const timer = setTimeout(stall, this.seconds * 1000);
    let received: number | undefined;
    try {
      const { url, authorization } = address;
      const headers = { 'user-agent': 'capdag', ...(authorization && { authorization }) };
      const options = { dispatcher: this.dispatcher, headers, signal: scope.toSignal() };
      const { statusCode, body } = await scope.race(request(url, options));
      if (statusCode !== 200) {
        body.on('error', ignore).destroy();
        if (statusCode === 404 || statusCode === 410) return false;
        throw statusFailure(address, statusCode);
      }
      received = 0;
      let due = 0;
      for await (const bytes of body as AsyncIterable<Buffer>) {
        take(bytes);
        if ((received += bytes.length) < due) continue;
        due = received + LEAST_BYTES;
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

function statusFailure({ name }: Address, status: number): Failure {
  const hint = [401, 403].includes(status)
    ? 'check the user and password in its URL: https://USER:PASSWORD@HOST/…'
    : undefined;
  const message = `${name} answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
  return refusal('RegistryUnavailable', message, hint);
}

function transferFailure(
  error: NodeJS.ErrnoException & { statusCode?: number },
  address: Address,
  received: number | undefined,
): Failure {
  if (error instanceof Failure) return error;
  const lead = `cannot fetch ${address.name}`;
  if (received !== undefined) {
    return refusal('TransferBroken', `${lead}: its body was cut short after ${received} bytes`);
  }
  if (error.statusCode !== undefined) return statusFailure(address, error.statusCode);
  // This is how undici refuses a redirect to any other scheme.
  const isForeign = error.message.startsWith('Invalid URL');
  const reason = isForeign ? 'it redirects to what is not an http or https URL' : error.message;
  return refusal('RegistryUnavailable', `${lead}: ${reason.trim() || error.code}`);
}
