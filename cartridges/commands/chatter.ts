import type { Readable } from 'node:stream';

import { type Call, LineSplitter } from 'capdag/sdk';

/** Logs have no flow control, so a program that never stops talking must not fill the memory. */
const MAX_BYTES = 1 << 18;

/** Passes on what a command prints besides its result, for `-v` to show. */
export function logChatter(stream: Readable, call: Call): void {
  const splitter = new LineSplitter();
  let size = 0;
  const log = (lines: readonly (string | Buffer)[]): void => {
    for (const line of lines) if (line.length > 0) call.log('info', line.toString());
  };
  stream.on('data', (bytes: Buffer) => {
    if (size > MAX_BYTES) return;
    try {
      log(splitter.push(bytes));
    } catch {
      // It is not text.
      size = Infinity;
    }
    if ((size += bytes.length) > MAX_BYTES) log(['(the rest of what it prints is not logged)']);
  });
  stream.on('end', () => log(splitter.end()));
}
