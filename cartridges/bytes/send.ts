import { Readable } from 'node:stream';

import { type Item, proxyFor } from 'capdag/sdk';
import { Agent, type Dispatcher, Pool, ProxyAgent } from 'undici';

import { ACCEPTED } from './codings.js';
import type { Body } from './peek.js';
import type { HttpRequest } from './request.js';

/*
 * The standard `fetch` is not used. It sends all but three headers on to wherever a redirect leads,
 * and decodes a body that is cut short without an error.
 */

interface SendOptions {
  /** How long the server may be silent. */
  readonly seconds: number;
  readonly signal: AbortSignal;
  /** Called when a request is written to its connection. */
  readonly onSent: () => void;
}

export interface HttpResponse {
  /** Where the redirects led. */
  readonly url: URL;
  readonly status: number;
  readonly headers: ReadonlyMap<string, string>;
  /** Those of the request's own headers that got there. */
  readonly sentHeaders: HttpRequest['headers'];
  readonly body: Body;
  /** Frees the connection, if the body was not read to its end. */
  discard(): void;
}

const MAX_REDIRECTS = 20;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const DEFAULT_HEADERS = { 'user-agent': 'capdag', accept: '*/*', ...ACCEPTED };

/** One agent for each timeout. They outlive a call, so that the next reuses its connection. */
const agents = new Map<number, Dispatcher>();

/** Sends a request, and follows its redirects. */
export async function send(first: HttpRequest, options: SendOptions): Promise<HttpResponse> {
  for (let [request, redirects] = [first, 0]; ; redirects++) {
    const response = await sendOnce(request, options);
    const location = response.headers.get('location');
    if (!REDIRECTS.has(response.status) || location === undefined) return response;
    response.discard();
    if (redirects === MAX_REDIRECTS) throw new Error('redirect count exceeded');
    request = redirected(request, response.status, location);
  }
}

function redirected(request: HttpRequest, status: number, location: string): HttpRequest {
  const encoded = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);
  const url = URL.parse(encoded, request.url.href);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    throw new Error('it redirects to something that is not an http or https URL');
  const headers = url.origin === request.url.origin ? request.headers : {};
  // Browsers do this for a 301 too. But a POST that has moved was not handled, and would be lost.
  const becomesGet =
    status === 303 ? request.method !== 'HEAD' : status === 302 && request.method === 'POST';
  return { ...request, url, headers, ...(becomesGet && { method: 'GET', body: undefined }) };
}

async function sendOnce(
  { url, method, headers: sentHeaders, body }: HttpRequest,
  { seconds, signal, onSent }: SendOptions,
): Promise<HttpResponse> {
  const timeout = Math.ceil(seconds * 1000);
  const [size, bytes] = body ? payloadOf(body.item) : [];
  const {
    statusCode,
    headers,
    body: stream,
  } = await agentFor(timeout).request({
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    headers: {
      ...DEFAULT_HEADERS,
      ...(body && { 'content-type': body.type, 'content-length': String(size) }),
      ...sentHeaders,
    },
    body: bytes,
    // Set on each request, since an agent does not pass its timeouts to a proxy for plain http.
    headersTimeout: timeout,
    bodyTimeout: timeout,
    signal,
    opaque: onSent,
  });
  // A failure is seen by whoever reads the body.
  stream.on('error', () => undefined);
  return {
    url,
    status: statusCode,
    headers: new Map(Object.entries(headers).map(([name, value]) => [name, String(value)])),
    sentHeaders,
    body: stream,
    discard: () => stream.destroy(),
  };
}

/** A value on disk is sent a piece at a time. */
function payloadOf({ content }: Item): [size: number, bytes: string | Buffer | Readable] {
  if (typeof content === 'string' || Buffer.isBuffer(content))
    return [Buffer.byteLength(content), content];
  const { size, pieces } = content.open();
  return [size, Readable.from(pieces, { highWaterMark: 1 })];
}

const tellWhenSent: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) => {
  const start = handler.onRequestStart?.bind(handler);
  handler.onRequestStart = (controller, context) => {
    (options as Dispatcher.RequestOptions<SendOptions['onSent']>).opaque?.();
    start?.(controller, context);
  };
  return dispatch(options, handler);
};

function agentFor(connectTimeout: number): Dispatcher {
  const factory = (origin: string | URL): Dispatcher => {
    const uri = proxyFor(new URL(origin))?.href;
    // Many proxies refuse a tunnel to port 80.
    return uri
      ? new ProxyAgent({ connectTimeout, uri, proxyTunnel: false })
      : new Pool(origin, { connectTimeout });
  };
  const agent = agents.get(connectTimeout) ?? new Agent({ factory }).compose(tellWhenSent);
  agents.set(connectTimeout, agent);
  return agent;
}
