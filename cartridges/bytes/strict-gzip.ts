import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';

import type { Dispatcher, Response } from 'undici';

/*
 * `fetch` inflates a body that is cut short without a word, as browsers do. So only gzip is asked
 * for, `fetch` is not told that it has come, and it is inflated here.
 */

export const ACCEPTED = { 'accept-encoding': 'gzip' };
const HIDDEN = 'capdag-content-encoding';

export const hideGzip: Dispatcher.DispatcherComposeInterceptor =
  (dispatch) => (options, handler) => {
    const start = handler.onResponseStart?.bind(handler);
    handler.onResponseStart = (controller, status, headers, message) => {
      const { 'content-encoding': coding, ...others } = headers;
      const isGzip = /^(x-)?gzip$/i.test(String(coding));
      start?.(controller, status, isGzip ? { ...others, [HIDDEN]: 'gzip' } : headers, message);
    };
    return dispatch(options, handler);
  };

export async function* bodyOf({ headers, body }: Response): AsyncGenerator<Uint8Array, void> {
  if (body === null) return;
  const zlib = headers.has(HIDDEN) ? createGunzip() : undefined;
  try {
    yield* zlib ? pipeline(body, zlib, () => undefined) : body;
  } catch (thrown) {
    // Servers say gzip of an empty body too.
    const isEmpty =
      zlib?.bytesWritten === 0 && (thrown as NodeJS.ErrnoException).code === 'Z_BUF_ERROR';
    if (!isEmpty) throw thrown;
  }
}
