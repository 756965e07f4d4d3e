import { STATUS_CODES } from 'node:http';

import { CapError } from 'capdag/sdk';
import { type Dispatcher, EnvHttpProxyAgent, fetch } from 'undici';

import type { Address } from './address.js';
import { ACCEPTED, bodyOf, hideCoding } from './strict-codings.js';

/** Besides 5xx, the statuses that another try may not meet. */
const PASSING = new Set([408, 425, 429]);

/** By timeout. They outlive a call, so that the next one finds its connection open. */
const agents = new Map<number, Dispatcher>();

export async function* download(
  { url, headers, shown }: Address,
  seconds: number,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const dispatcher = agentFor(seconds);
  try {
    const response = await fetch(url, { dispatcher, headers: { ...ACCEPTED, ...headers }, signal });
    const { ok, status, body } = response;
    if (ok) return yield* bodyOf(response);
    await body?.cancel();
    throw new CapError(`${shown} answered ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd(), {
      class: status >= 500 || PASSING.has(status) ? 'environment' : 'input',
      code: `HTTP_${status}`,
    });
  } catch (thrown) {
    signal.throwIfAborted();
    throw thrown instanceof CapError ? thrown : transferFailure(thrown as Error, shown, seconds);
  }
}

function agentFor(seconds: number): Dispatcher {
  const timeout = Math.ceil(seconds * 1000);
  // With each request, since an agent does not hand its own on to a proxy for plain http.
  const timed: Dispatcher.DispatcherComposeInterceptor = (dispatch) => (options, handler) =>
    dispatch({ ...options, headersTimeout: timeout, bodyTimeout: timeout }, handler);
  try {
    // Many proxies refuse a tunnel to port 80.
    const agent =
      agents.get(seconds) ??
      new EnvHttpProxyAgent({ connectTimeout: timeout, proxyTunnel: false }).compose(
        timed,
        hideCoding,
      );
    agents.set(seconds, agent);
    return agent;
  } catch {
    const message = '`http_proxy` or `https_proxy` is not a URL such as http://host:3128';
    throw new CapError(message, { class: 'user', code: 'INVALID_PROXY' });
  }
}

function transferFailure(thrown: Error, shown: string, seconds: number): CapError {
  let cause: NodeJS.ErrnoException = thrown;
  while (cause.cause instanceof Error) cause = cause.cause;
  if (cause.code?.endsWith('_TIMEOUT')) {
    const hint = 'raise `timeout`, or add {retry=2} to the step';
    const message = `cannot fetch ${shown}: timed out after ${seconds} s`;
    return new CapError(message, { class: 'environment', code: 'TIMEOUT', hint });
  }
  // What has no code is a rule of fetch itself, such as its limit on redirects.
  return new CapError(`cannot fetch ${shown}: ${cause.message.trim() || cause.code}`, {
    class: cause.code === undefined ? 'input' : 'environment',
    code: 'FETCH_FAILED',
  });
}
