import type { Readable, Writable } from 'node:stream';

const MAX_LINE_BYTES = 4 * 2 ** 20;
const NEWLINE = 10;

/** Like `pipe`, but writes whole lines, so that the lines of several children do not interleave. */
export function pipeLines(from: Readable, to: Writable): void {
  let held: Buffer[] = [];
  let heldBytes = 0;
  const write = (last: Buffer): void => {
    const bytes = heldBytes === 0 ? last : Buffer.concat([...held, last]);
    [held, heldBytes] = [[], 0];
    if (bytes.length > 0 && !to.write(bytes, () => from.resume())) from.pause();
  };
  from.on('data', (bytes: Buffer) => {
    const cut = heldBytes > MAX_LINE_BYTES ? bytes.length : bytes.lastIndexOf(NEWLINE) + 1;
    if (cut > 0) write(bytes.subarray(0, cut));
    held.push(bytes.subarray(cut));
    heldBytes += bytes.length - cut;
  });
  for (const event of ['end', 'close']) from.once(event, () => write(Buffer.alloc(0)));
}
