import { createHash, type Hash } from 'node:crypto';
import { closeSync, openSync, writeFileSync } from 'node:fs';

import { decode, encode } from 'cborg';

import { Breather } from '../../stream/breather.js';
import { Stored } from '../../stream/disk.js';
import { Item, type Meta, releaseAll } from '../../stream/item.js';
import type { Scope } from '../../stream/scope.js';
import type { SpoolFolder } from '../../stream/spool-folder.js';
import { batchesIn, ContentBuilder, valueBuilder, type Whole } from '../../stream/value.js';

/*
 * One step's result as a file. Numbers are 6 bytes, big-endian.
 *
 *     entry = value… digest            a value for each target; SHA-256 of the key and the values
 *     value = 0 | 1 item | 2 count item…                            absent, one value, a sequence
 *     item  = size meta size bytes                                  meta is CBOR, or empty
 *
 * The digest comes last, so a file that is cut or changed anywhere is simply not an entry.
 */

const [ABSENT, SINGLE, SEQUENCE] = [0, 1, 2];
const NUMBER_BYTES = 6;
const DIGEST_BYTES = 32;
const FLUSH_BYTES = 1 << 18;

export type Outputs = readonly (Whole | undefined)[];

function number(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(NUMBER_BYTES);
  bytes.writeUIntBE(value, 0, NUMBER_BYTES);
  return bytes;
}

/** A value as bytes that no other value has. */
function* serialized(value: Whole | undefined, withMeta: boolean): Generator<Uint8Array> {
  yield number(value === undefined ? ABSENT : value instanceof Item ? SINGLE : SEQUENCE);
  if (value === undefined) return;
  if (!(value instanceof Item)) yield number(value.length);
  for (const items of batchesIn(value)) {
    try {
      for (const item of items) {
        const meta = withMeta && item.meta ? encode(item.meta) : Buffer.alloc(0);
        const bytes = item.content instanceof Stored ? undefined : item.bytes();
        const { size, pieces } = bytes
          ? { size: bytes.length, pieces: [bytes] }
          : (item.content as Stored).open();
        yield* [number(meta.length), meta, number(size)];
        yield* pieces;
      }
    } finally {
      releaseAll(items);
    }
  }
}

/** Digests values of any size, and lets signals in meanwhile. */
export class Digester {
  private readonly breather = new Breather();

  constructor(private readonly scope: Scope) {}

  async add(hash: Hash, value: Whole | undefined, withMeta: boolean): Promise<void> {
    for (const part of serialized(value, withMeta)) {
      hash.update(part);
      if (this.breather.due) await this.scope.race(this.breather.rest());
    }
  }
}

/** Answers with the file's size, or with nothing if it would pass `limit`. */
export async function writeEntry(
  path: string,
  key: string,
  outputs: Outputs,
  limit: number,
  scope: Scope,
): Promise<number | undefined> {
  const hash = createHash('sha256').update(key);
  const breather = new Breather();
  let [parts, pending, total] = [[] as Uint8Array[], 0, DIGEST_BYTES];
  const descriptor = openSync(path, 'wx', 0o600);
  const take = (): Buffer => {
    const bytes = Buffer.concat(parts);
    [parts, pending] = [[], 0];
    hash.update(bytes);
    return bytes;
  };
  try {
    for (const output of outputs) {
      for (const part of serialized(output, true)) {
        if ((total += part.length) > limit) return undefined;
        parts.push(part);
        if ((pending += part.length) < FLUSH_BYTES) continue;
        writeFileSync(descriptor, take());
        if (breather.due) await scope.race(breather.rest());
      }
    }
    writeFileSync(descriptor, Buffer.concat([take(), hash.digest()]));
    return total;
  } finally {
    closeSync(descriptor);
  }
}

class Damaged extends Error {}

/** Reads a file front to back, and digests all but its last bytes. */
class Cursor {
  private readonly pieces: Iterator<Buffer, undefined>;
  private piece: Buffer = Buffer.alloc(0);
  left: number;

  constructor(path: string) {
    const { size, pieces } = Stored.at(path).open();
    this.left = size;
    this.pieces = pieces[Symbol.iterator]() as Iterator<Buffer, undefined>;
  }

  /** Up to `most` bytes, and at least one. */
  some(most: number): Buffer {
    if (most > this.left) throw new Damaged();
    if (this.piece.length === 0) this.piece = this.pieces.next().value ?? this.piece;
    const part = this.piece.subarray(0, most);
    this.piece = this.piece.subarray(part.length);
    this.left -= part.length;
    return part;
  }

  exactly(size: number): Buffer {
    const parts: Buffer[] = [];
    for (let missing = size; missing > 0; missing -= parts.at(-1)?.length ?? 0) {
      parts.push(this.some(missing));
    }
    return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  }

  number(): number {
    return this.exactly(NUMBER_BYTES).readUIntBE(0, NUMBER_BYTES);
  }
}

/** Whether the file is whole. It is checked before it is parsed, so that no size is a lie. */
async function isIntact(path: string, key: string, scope: Scope): Promise<boolean> {
  const from = new Cursor(path);
  const hash = createHash('sha256').update(key);
  const breather = new Breather();
  while (from.left > DIGEST_BYTES) {
    hash.update(from.some(from.left - DIGEST_BYTES));
    if (breather.due) await scope.race(breather.rest());
  }
  return hash.digest().equals(from.exactly(from.left));
}

/** The values are copies, since another run may evict the entry at any moment. */
export async function readEntry(
  path: string,
  key: string,
  folder: SpoolFolder,
  scope: Scope,
): Promise<Outputs | undefined> {
  const outputs: (Whole | undefined)[] = [];
  try {
    if (!(await isIntact(path, key, scope))) return undefined;
    const from = new Cursor(path);
    const breather = new Breather();
    while (from.left > DIGEST_BYTES) outputs.push(await readValue(from, folder, breather, scope));
    return outputs;
  } catch {
    for (const output of outputs) output?.release();
    scope.throwIfCancelled();
    return undefined;
  }
}

async function readValue(
  from: Cursor,
  folder: SpoolFolder,
  breather: Breather,
  scope: Scope,
): Promise<Whole | undefined> {
  const kind = from.number();
  if (kind === ABSENT) return undefined;
  const sequence = valueBuilder(true, folder);
  for (let place = 0, count = kind === SINGLE ? 1 : from.number(); place < count; place++) {
    const meta = from.exactly(from.number());
    const content = new ContentBuilder(folder);
    for (let missing = from.number(), part; missing > 0; missing -= part.length) {
      content.add((part = from.some(missing)));
      if (breather.due) await scope.race(breather.rest());
    }
    const item = new Item(
      content.finish(),
      place,
      undefined,
      meta.length ? (decode(meta) as Meta) : undefined,
    );
    if (kind === SINGLE) return item;
    sequence.add([item]);
  }
  return sequence.finish();
}
