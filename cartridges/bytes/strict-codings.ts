import { pipeline, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip, type Zlib } from 'node:zlib';

import type { Dispatcher, Response } from 'undici';

/*
 * `fetch` decodes a body that is cut short without a word, as browsers do. So it is not told of
 * the coding, and the body is decoded here. Only gzip is asked for, but some servers send the others.
 */

export const ACCEPTED = { 'accept-encoding': 'gzip' };
const HIDDEN = 'capdag-content-encoding';
const DECODERS = new Map<string, () => Transform & Zlib>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

export const hideCoding: Dispatcher.DispatcherComposeInterceptor =
  (dispatch) => (options, handler) => {
    const start = handler.onResponseStart?.bind(handler);
    handler.onResponseStart = (controller, status, headers, message) => {
      const { 'content-encoding': stated, ...others } = headers;
      const coding = String(stated).toLowerCase();
      const told = DECODERS.has(coding) ? { ...others, [HIDDEN]: coding } : headers;
      start?.(controller, status, told, message);
    };
    return dispatch(options, handler);
  };

export async function* bodyOf({ headers, body }: Response): AsyncGenerator<Uint8Array, void> {
  if (body === null) return;
  const zlib = DECODERS.get(headers.get(HIDDEN) ?? '')?.();
  try {
    yield* zlib ? pipeline(body, zlib, () => undefined) : body;
  } catch (thrown) {
    // Servers say gzip of an empty body too.
    const isEmpty =
      zlib?.bytesWritten === 0 && (thrown as NodeJS.ErrnoException).code === 'Z_BUF_ERROR';
    if (!isEmpty) throw thrown;
  }
}
