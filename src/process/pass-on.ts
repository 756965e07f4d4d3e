import type { Readable, Writable } from 'node:stream';

/** Like `pipe`, which would add listeners to `to` for each of many children. */
export function passOn(from: Readable, to: Writable): void {
  from.on('data', (bytes: Buffer) => {
    if (!to.write(bytes, () => from.resume())) from.pause();
  });
}
