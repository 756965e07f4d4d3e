import { STATUS_CODES } from 'node:http';

import { type Dispatcher, EnvHttpProxyAgent, interceptors, request } from 'undici';

import { Failure } from '../events/failure.js';
import { Scope } from '../stream/scope.js';
import { ignore } from '../stream/waiting.js';
import { type Address, isLoopback, isPermitted, PERMITTED } from './address.js';
import { refusal } from './documents.js';

const RETRY = {
  maxRetries: 3,
  minTimeout: 250,
  statusCodes: [408, 425, 429, 500, 502, 503, 504],
};
const LONGEST_PAUSE_MS = 3000;
const MOST_REDIRECTS = 10;
/** A server that sends less than this in one timeout has stalled, even if it drips. */
const LEAST_BYTES = 4096;

const onlyPermitted: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) => {
  const url = new URL(String(options.origin));
  if (isPermitted(url)) return dispatch(options, handler);
  throw new Error(`it redirects to ${url.origin}, which is not ${PERMITTED}`);
};

/** Plain http is trusted because it stays on this host, so it takes no proxy that is elsewhere. */
function proxies({ env } = process): { httpProxy: string; httpsProxy: string } {
  const plain = env.http_proxy ?? env.HTTP_PROXY ?? '';
  return {
    httpProxy: plain && isLoopback(new URL(plain)) ? plain : '',
    httpsProxy: (env.https_proxy ?? env.HTTPS_PROXY) || plain,
  };
}

/** Requests, through the proxy that the environment names. It loads undici: import it on demand. */
export class Http {
  private readonly dispatcher: Dispatcher;

  constructor(private readonly seconds: number) {
    // The timer in `get` covers these, and what they miss: the endless body of a redirect, say.
    const limits = { connectTimeout: 0, headersTimeout: 0, bodyTimeout: 0 };
    // That timer runs on during the pauses between tries, which must not pass for a stall.
    const maxTimeout = Math.min(LONGEST_PAUSE_MS, (seconds * 1000) / (RETRY.maxRetries + 1));
    try {
      // Many proxies refuse a tunnel to port 80.
      this.dispatcher = new EnvHttpProxyAgent({
        ...limits,
        ...proxies(),
        proxyTunnel: false,
      }).compose(
        interceptors.retry({ ...RETRY, maxTimeout }),
        onlyPermitted,
        interceptors.redirect({ maxRedirections: MOST_REDIRECTS }),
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
      const { statusCode, headers: answered, body } = await scope.race(request(url, options));
      if (statusCode !== 200) {
        body.on('error', ignore).destroy();
        if (statusCode === 404 || statusCode === 410) return false;
        // Past its limit, undici hands over the redirect itself.
        if (statusCode >= 300 && statusCode < 400 && answered.location)
          throw new Error(`it redirects more than ${MOST_REDIRECTS} times`);
        throw statusFailure(address, statusCode);
      }
      received = 0;
      let due = 0;
      for await (const bytes of body as AsyncIterable<Buffer>) {
        take(bytes);
        received += bytes.length;
        if (received < due) continue;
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
  const message = `${name} answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
  const hint = [401, 403].includes(status)
    ? 'check the user and password in its URL: https://USER:PASSWORD@HOST/…'
    : undefined;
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
  return refusal('RegistryUnavailable', `${lead}: ${reasonFor(error)}`);
}

/** undici words the faults of a redirect for programmers. */
function reasonFor({ message, code }: NodeJS.ErrnoException): string | undefined {
  if (message.startsWith('Invalid URL')) return 'it redirects to what is not an http or https URL';
  if (message.startsWith('Redirect loop')) return 'it redirects in a circle';
  return message.trim() || code;
}
