import { readSync } from 'node:fs';

/* Settings that a child reads from stdin before any frame: a 32-bit length, and JSON. */

export function preambleOf(value: unknown): Buffer {
  const json = Buffer.from(JSON.stringify(value));
  const size = Buffer.alloc(4);
  size.writeUInt32BE(json.length);
  return Buffer.concat([size, json]);
}

/** Blocks until the preamble has arrived, and reads no further. Undefined if stdin ends first. */
export function readPreamble(): unknown {
  const size = read(4)?.readUInt32BE();
  const json = size === undefined ? undefined : read(size);
  return json && JSON.parse(json.toString());
}

function read(size: number): Buffer | undefined {
  const bytes = Buffer.alloc(size);
  for (let filled = 0; filled < size;) {
    const count = readSync(0, bytes, filled, size - filled, null);
    if (count === 0) return undefined;
    filled += count;
  }
  return bytes;
}
