import { STATUS_CODES } from 'node:http';

import { type Call, CapError, proxyRefusal, retryAfterOf } from 'capdag/sdk';

import { CallTimer } from '../common/call-timer.js';
import type { FetchAddress } from './address.js';
import { asUtf8, type TextWanted } from './charset.js';
import { decompressed } from './codings.js';
import type { HttpRequest } from './request.js';
import { type HttpResponse, send } from './send.js';

/** Besides 5xx, the statuses that are worth a retry. */
const TRANSIENT = new Set([206, 408, 425, 429]);
const GZIP_FILE = /\.(gz|tgz|svgz)$/i;
/**
 * `rate=` spaces the times at which requests are written, so a slow connection holds the next one
 * back. A host that does not answer may do so only for this long.
 */
const MAX_CONNECTING_MS = 250;

/** `seconds` is how long the server may be silent. */
export async function* download(
  request: HttpRequest,
  seconds: number,
  text: TextWanted | undefined,
  call: Call,
): AsyncGenerator<Uint8Array> {
  const { url, shown } = request;
  const ending = new AbortController();
  const { signal } = ending;
  call.signal.throwIfAborted();
  const cancel = (): void => ending.abort(call.signal.reason);
  call.signal.addEventListener('abort', cancel);
  const timer = new CallTimer(call.timeout, () => ending.abort(timedOut(shown, call.timeout!)));
  const onSent = (): void => call.started();
  const connecting = setTimeout(onSent, MAX_CONNECTING_MS);
  let response: HttpResponse | undefined;
  try {
    response = await send(request, { seconds, signal, onSent });
    const { body, headers } = response;
    if (!isWhole(response)) throw statusFailure(response, request);
    const isGzipFile = [url, response.url].some((each) => GZIP_FILE.test(each.pathname));
    const keepsGzip = isGzipFile && (text === undefined || text.alsoBytes);
    const bytes = await decompressed(body, headers, keepsGzip);
    yield* text ? asUtf8(bytes, headers.get('content-type') ?? '', text, shown) : bytes;
  } catch (thrown) {
    signal.throwIfAborted();
    throw transferFailure(thrown as Error, request, seconds);
  } finally {
    timer.cancel();
    clearTimeout(connecting);
    call.signal.removeEventListener('abort', cancel);
    response?.discard();
  }
}

/** Some servers send all of a file as one range. A part is right only if one was asked for. */
function isWhole({ status, headers, sentHeaders }: HttpResponse): boolean {
  if (status !== 206 || 'range' in sentHeaders) return status >= 200 && status < 300;
  const [, last, size] = /^bytes 0-(\d+)\/(\d+)$/i.exec(headers.get('content-range') ?? '') ?? [];
  return Number(last) + 1 === Number(size) && (headers.get('content-length') ?? size) === size;
}

function statusFailure(response: HttpResponse, request: HttpRequest): CapError {
  const { status, headers, sentHeaders } = response;
  const retryAfter = retryAfterOf(headers);
  const answer = `${request.shown} answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
  const isTransient = status >= 500 || TRANSIENT.has(status) || retryAfter !== undefined;
  const lostHeaders = Object.keys(sentHeaders).length < Object.keys(request.headers).length;
  return new CapError(retryAfter ? `${answer}, and asks to wait ${retryAfter} s` : answer, {
    class: isTransient ? 'environment' : 'input',
    code: `HTTP_${status}`,
    retryAfter,
    context: lostHeaders ? [`it led to ${response.url.origin}, which got no header or login`] : [],
  });
}

function timedOut(shown: string, seconds: number): CapError {
  return new CapError(`cannot fetch ${shown}: timed out after ${seconds} s`, {
    class: 'environment',
    code: 'TIMEOUT',
    hint: 'raise `timeout`, or add {retry=2} to the step',
  });
}

function transferFailure(thrown: Error, { url, shown }: FetchAddress, seconds: number): Error {
  let cause: NodeJS.ErrnoException = thrown;
  while (cause.cause instanceof Error) cause = cause.cause;
  if (cause instanceof CapError) return cause;
  const lead = `cannot fetch ${shown}`;
  if (cause.code?.endsWith('_TIMEOUT')) return timedOut(shown, seconds);
  const refusal = proxyRefusal(cause);
  if (refusal !== undefined) {
    const blame = refusal.status === 407 ? 'input' : 'environment';
    return new CapError(`${lead}: ${refusal.reason}`, { class: blame, code: 'PROXY_REFUSED' });
  }
  // A host that is hidden may be a piece of a password, and the system's messages name it.
  const showsHost = !/…|\*{3}/.test(shown) || shown.includes(url.host);
  const reason = (showsHost && cause.message.trim()) || cause.code || cause.message;
  // An error with no code comes from our own checks, such as the limit on redirects.
  return new CapError(`${lead}: ${reason}`, {
    class: cause.code === undefined ? 'input' : 'environment',
    code: 'FETCH_FAILED',
  });
}
