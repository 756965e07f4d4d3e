import { pipeline, type Transform } from 'node:stream';

import { cap, CapError } from 'capdag/sdk';

const OPTIONS = { chunkSize: 1 << 16 };
const pieces = { type: 'bytes', streaming: true } as const;

export const gzip = cap<AsyncIterable<Buffer>>({
  description: 'Compresses a value with gzip.',
  in: pieces,
  out: { type: 'gz', streaming: true },
  async run(input) {
    const { createGzip } = await import('node:zlib');
    return through(input, createGzip(OPTIONS));
  },
});

export const gunzip = cap<AsyncIterable<Buffer>>({
  description: 'Decompresses gzip.',
  in: pieces,
  out: { type: 'bytes', sequence: false, streaming: true },
  async *run(input) {
    const { createGunzip } = await import('node:zlib');
    try {
      yield* through(input, createGunzip(OPTIONS));
    } catch (thrown) {
      const { code, message } = thrown as NodeJS.ErrnoException;
      if (!code?.startsWith('Z_')) throw thrown;
      throw new CapError(`the input is not gzip, or is damaged: ${message}`, { code: 'NOT_GZIP' });
    }
  },
});

/** A failure on either side comes out of reading the result. */
function through(input: AsyncIterable<Buffer>, zlib: Transform): AsyncIterable<Buffer> {
  return pipeline(input, zlib, () => undefined);
}
