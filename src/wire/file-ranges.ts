import { realpathSync } from 'node:fs';

import { DiskFile, type Identity, Stored } from '../values/disk.js';
import { Item, type Meta } from '../values/item.js';
import { BARE, type Chunk, type Frame, protocolError } from './frame.js';

/*
 * A piece of a large file may be sent as a path and a range, for the cartridge to read by itself.
 * It costs a credit, as any chunk does. A sender could name any file of the receiver's, so a
 * cartridge accepts ranges only if its launcher tells it to, and a host never does.
 */

/** The command-line flag that tells a cartridge to accept ranges. */
export const READS_FILES = '--reads-files';

/** A range takes no memory, so it may be far larger than a chunk. */
const RANGE_BYTES = 1 << 21;

/** `undefined` for a spool, which may be gone before it is read, or a file with no stable path. */
export function rangesOf(
  { file, offset }: Stored,
  size: number,
  limit: number,
  rangeBytes = RANGE_BYTES,
): Iterable<Chunk> | undefined {
  if (file.temporary || size <= limit) return undefined;
  try {
    // The real path, since the cartridge has its own working folder and its own /dev/stdin.
    const about = { name: file.path.toString(), identity: file.identity };
    return ranges(realpathSync.native(file.path, 'buffer'), about, offset, size, rangeBytes);
  } catch {
    return undefined;
  }
}

function* ranges(
  path: Buffer,
  about: Meta,
  offset: number,
  size: number,
  step: number,
): Generator<Chunk> {
  for (let at = 0; at < size; at += step) {
    const range = [offset + at, Math.min(step, size - at)] as const;
    yield { payload: path, packed: BARE, meta: { ...about, range }, size: range[1] };
  }
}

/** The file range that a chunk names, if it names one. */
export function pieceNamedBy(
  { payload, packed, meta }: Frame,
  mayRead: boolean,
  place: number,
): Item | undefined {
  const range = packed === BARE ? meta?.range : undefined;
  if (range === undefined) return undefined;
  const [offset, size] = (Array.isArray(range) ? range : []) as unknown[];
  if (!mayRead || !isCount(offset) || !isCount(size)) {
    throw protocolError('a chunk names a part of a file, which is not agreed here');
  }
  const { identity, name, item } = meta as { identity?: Identity; name?: string; item?: Meta };
  const file = new DiskFile(Buffer.from(payload!), false, identity, name);
  return new Item(new Stored(file, offset, size), place, undefined, item);
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}
