import { pipeline, type Transform } from 'node:stream';

import { cap, CapError } from 'capdag/sdk';

import { peek } from './peek.js';

const MAGIC = Buffer.of(0x1f, 0x8b);
const OPTIONS = { chunkSize: 1 << 16 };
const pieces = { type: 'bytes', streaming: true } as const;

export const gzip = cap<AsyncIterable<Buffer>>({
  description: 'Compresses a value with gzip.',
  in: pieces,
  out: { type: 'gz', sequence: false, streaming: true },
  async *run(input): AsyncGenerator<Buffer, void, undefined> {
    const { createGzip, gzipSync } = process.getBuiltinModule('node:zlib');
    const rest = input[Symbol.asyncIterator]();
    const start: Buffer[] = [];
    for (let size = 0; size < OPTIONS.chunkSize;) {
      const next = await rest.next();
      // Setting up a stream costs far more than compressing a small value.
      if (next.done === true) return yield gzipSync(Buffer.concat(start));
      start.push(next.value);
      size += next.value.length;
    }
    async function* all(): AsyncGenerator<Buffer> {
      yield* start;
      yield* { [Symbol.asyncIterator]: () => rest };
    }
    yield* through(all(), createGzip(OPTIONS));
  },
});

export const gunzip = cap<AsyncIterable<Buffer, void>, { plain: boolean }>({
  description: 'Decompresses gzip.',
  in: pieces,
  out: { type: 'bytes', sequence: false, streaming: true },
  args: { plain: { default: false, description: 'Pass on an input that is not gzip, as it is.' } },
  async *run(given, { plain }) {
    const [start, whole] = await peek(given, MAGIC.length);
    const input = whole as AsyncIterable<Buffer, void>;
    if (!start.equals(MAGIC)) {
      if (plain) return yield* input;
      throw notGzip(
        'it does not begin as gzip does',
        'plain=true passes such an input on as it is',
      );
    }
    const { createGunzip } = process.getBuiltinModule('node:zlib');
    const [zlib, tracker] = [createGunzip(OPTIONS), new TrailingDataTracker(input)];
    try {
      yield* through(tracker, zlib);
    } catch (thrown) {
      const { code, message } = thrown as NodeJS.ErrnoException;
      throw code?.startsWith('Z_') ? notGzip(message) : thrown;
    }
    // zlib takes a zero after a member for the end, and passes over whatever follows.
    if (await tracker.hasDataPast(zlib.bytesWritten)) {
      throw notGzip(`there are zeros after byte ${zlib.bytesWritten}, and then more data`);
    }
  },
});

function notGzip(problem: string, hint?: string): CapError {
  return new CapError(`the input is not gzip, or is damaged: ${problem}`, {
    code: 'NOT_GZIP',
    hint,
  });
}

/** Tracks the offset of the last non-zero byte. It stays open when its reader stops. */
class TrailingDataTracker implements AsyncIterableIterator<Buffer> {
  private readonly pieces: AsyncIterator<Buffer>;
  private size = 0;
  private dataEnd = 0;

  constructor(input: AsyncIterable<Buffer>) {
    this.pieces = input[Symbol.asyncIterator]();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<Buffer>> {
    const next = await this.pieces.next();
    if (next.done === true) return next;
    const last = next.value.findLastIndex((byte) => byte !== 0);
    if (last >= 0) this.dataEnd = this.size + last + 1;
    this.size += next.value.length;
    return next;
  }

  async hasDataPast(offset: number): Promise<boolean> {
    while (this.dataEnd <= offset && (await this.next()).done !== true);
    return this.dataEnd > offset;
  }
}

/** An error in the input or in zlib is thrown when the result is read. */
function through(input: AsyncIterable<Buffer>, zlib: Transform): AsyncIterable<Buffer> {
  return pipeline(input, zlib, () => undefined);
}
