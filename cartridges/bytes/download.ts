import { STATUS_CODES } from 'node:http';

import { CapError, proxyFor, proxyRefusal, retryAfterOf } from 'capdag/sdk';
import { Agent, type Dispatcher, fetch, Pool, ProxyAgent, type Response } from 'undici';

import type { FetchAddress } from './address.js';
import { asUtf8, type TextWanted } from './charset.js';
import { ACCEPTED, decompressed, hideCoding } from './codings.js';

/** Besides 5xx, the statuses that are worth a retry. */
const TRANSIENT = new Set([206, 408, 425, 429]);
const GZIP_FILE = /\.(gz|tgz|svgz)$/i;

/** One agent for each timeout. They outlive a call, so that the next reuses its connection. */
const agents = new Map<number, Dispatcher>();

export async function* download(
  address: FetchAddress,
  seconds: number,
  text: TextWanted | undefined,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const { url, shown } = address;
  let body: AsyncIterableIterator<Uint8Array> | undefined;
  try {
    const headers = { ...ACCEPTED, ...address.headers };
    const response = await fetch(url, { dispatcher: agentFor(seconds), headers, signal });
    body = response.body?.values();
    if (!isWhole(response)) throw statusFailure(response, shown);
    if (body === undefined) return;
    const isGzipFile = [url, new URL(response.url)].some((each) => GZIP_FILE.test(each.pathname));
    const keepsGzip = isGzipFile && (text === undefined || text.alsoBytes);
    const bytes = await decompressed(body, response.headers, keepsGzip);
    yield* text ? asUtf8(bytes, response.headers.get('content-type') ?? '', text, shown) : bytes;
  } catch (thrown) {
    signal.throwIfAborted();
    throw transferFailure(thrown as Error, address, seconds);
  } finally {
    // Frees the connection of a body that was not read to its end.
    body?.return?.().catch(() => undefined);
  }
}

/** No range is ever asked for, but some servers send all of a file as one. */
function isWhole({ ok, status, headers }: Response): boolean {
  if (status !== 206) return ok;
  const [, last, size] = /^bytes 0-(\d+)\/(\d+)$/i.exec(headers.get('content-range') ?? '') ?? [];
  return Number(last) + 1 === Number(size) && (headers.get('content-length') ?? size) === size;
}

function agentFor(seconds: number): Dispatcher {
  const timeout = Math.ceil(seconds * 1000);
  // Set on each request, since an agent does not pass its timeouts to a proxy for plain http.
  const timed: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) =>
    dispatch({ ...options, headersTimeout: timeout, bodyTimeout: timeout }, handler);
  const factory = (origin: string | URL): Dispatcher => {
    const [uri, options] = [proxyFor(new URL(origin))?.href, { connectTimeout: timeout }];
    // Many proxies refuse a tunnel to port 80.
    return uri
      ? new ProxyAgent({ ...options, uri, proxyTunnel: false })
      : new Pool(origin, options);
  };
  const agent = agents.get(seconds) ?? new Agent({ factory }).compose(timed, hideCoding);
  agents.set(seconds, agent);
  return agent;
}

function statusFailure({ status, headers }: Response, shown: string): CapError {
  const retryAfter = retryAfterOf(headers);
  const answer = `${shown} answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
  const isTransient = status >= 500 || TRANSIENT.has(status) || retryAfter !== undefined;
  return new CapError(retryAfter ? `${answer}, and asks to wait ${retryAfter} s` : answer, {
    class: isTransient ? 'environment' : 'input',
    code: `HTTP_${status}`,
    retryAfter,
  });
}

function transferFailure(thrown: Error, { url, shown }: FetchAddress, seconds: number): Error {
  let cause: NodeJS.ErrnoException = thrown;
  while (cause.cause instanceof Error) cause = cause.cause;
  if (cause instanceof CapError) return cause;
  const lead = `cannot fetch ${shown}`;
  if (cause.code?.endsWith('_TIMEOUT')) {
    const hint = 'raise `timeout`, or add {retry=2} to the step';
    const message = `${lead}: timed out after ${seconds} s`;
    return new CapError(message, { class: 'environment', code: 'TIMEOUT', hint });
  }
  const refusal = proxyRefusal(cause);
  if (refusal !== undefined) {
    const blame = refusal.status === 407 ? 'input' : 'environment';
    return new CapError(`${lead}: ${refusal.reason}`, { class: blame, code: 'PROXY_REFUSED' });
  }
  // A host that is hidden may be a piece of a password, and the system's messages name it.
  const showsHost = !shown.includes('…') || shown.includes(url.host);
  const reason = (showsHost && cause.message.trim()) || cause.code || cause.message;
  // An error with no code comes from our own checks or fetch's, such as its limit on redirects.
  return new CapError(`${lead}: ${reason}`, {
    class: cause.code === undefined ? 'input' : 'environment',
    code: 'FETCH_FAILED',
  });
}
