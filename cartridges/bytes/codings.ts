import { pipeline, type Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip, gunzipSync } from 'node:zlib';

import { type Body, peek } from './peek.js';

/** Only gzip is asked for, but some servers send the others. */
export const ACCEPTED = { 'accept-encoding': 'gzip' };
const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);
/** `chunked` is undone already. The last ones are common mistakes in the metadata of stored files. */
const NO_CODING = /^(identity|chunked|none|binary|utf-?8)$/;
const MAX_CODINGS = 5;
/** Room for gzip's header and the start of its data. */
const GZIP_START_BYTES = 1024;

/** Decodes a body's content codings. With `isGzipFile`, the file's own gzip layer stays. */
export async function decompressed(
  sent: Body,
  headers: ReadonlyMap<string, string>,
  isGzipFile: boolean,
): Promise<Body> {
  const stated = ['content-encoding', 'transfer-encoding']
    .map((name) => headers.get(name) ?? '')
    .join();
  const codings = stated.toLowerCase().match(/[^\s,]+/g) ?? [];
  const applied = codings.filter((coding) => !NO_CODING.test(coding));
  if (applied.length === 0) return sent;
  let start: Buffer;
  let body: Body;
  [start, body] = await peek(sent, 1);
  // Servers state a coding for an empty body too.
  if (start.length === 0) return body;
  if (applied.length > MAX_CODINGS) throw new Error(`it has more than ${MAX_CODINGS} codings`);
  for (let coding; (coding = applied.pop());) {
    if (isGzipFile && applied.length === 0 && coding.endsWith('gzip')) {
      // Some servers state the gzip of a stored file, and others compress that once more.
      [start, body] = await peek(body, GZIP_START_BYTES);
      if (!holdsGzip(start)) break;
    }
    const decoder = DECODERS.get(coding);
    if (!decoder) throw new Error(`it has the coding \`${coding}\`, which cannot be decoded`);
    body = pipeline(body, decoder(), () => undefined);
  }
  return body;
}

function holdsGzip(start: Buffer): boolean {
  const inside = gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH });
  return inside.toString('hex', 0, 2) === '1f8b';
}
