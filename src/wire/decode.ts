import { decodeFirst } from 'cborg';

import { Failure } from '../events/failure.js';
import type { Meta } from '../values/item.js';
import { BYTES, FALSE, headSize, headValue, MAP, NULL, TEXT, TRUE, UINT } from './cbor.js';
import {
  type Frame,
  type FrameId,
  frameName,
  FrameType,
  protocolError,
  required,
} from './frame.js';

const ID_BYTES = 16;
const MAX_CACHED_BYTES = 256;
/** The last string for each key. Frames repeat them, and comparing is quicker than decoding. */
const lastStrings: (string | undefined)[] = new Array<undefined>(32);

/** Reads the one CBOR map that lies between two offsets. */
export function decodeFrame(bytes: Buffer, start = 0, end = bytes.length): Frame {
  const from = new Cursor(bytes, start, end);
  const frame: Partial<Frame> = {};
  let version: number | undefined;
  for (let left = Number(from.head(MAP, 'a map')); left > 0; left--) {
    from.key = undefined;
    const key = from.nextIs(UINT) ? from.count() : from.anything();
    from.key = key;
    if (from.skipNull()) continue;
    if (key === 0) version = from.count();
    else readField(frame, key, from);
  }
  if (from.at !== end) throw protocolError('a frame has bytes after its map');
  if (version === undefined || frame.type === undefined || frame.id === undefined) {
    throw protocolError('a frame lacks its version, type or id');
  }
  return checked(frame as Frame);
}

// prettier-ignore
function readField(frame: Partial<Frame>, key: unknown, from: Cursor): void {
  switch (key) {
    case 1: frame.type = from.count() as FrameType; break;
    case 2: frame.id = from.id(); break;
    case 3: frame.seq = from.count(); break;
    case 4: frame.contentType = from.text(); break;
    case 5: frame.meta = from.meta(); break;
    case 6: frame.payload = from.payload(); break;
    case 9: frame.eof = from.flag(); break;
    case 10: frame.cap = from.text(); break;
    case 11: frame.streamId = from.text(); break;
    case 12: frame.mediaUrn = from.text(); break;
    case 13: frame.routingId = from.id(); break;
    case 14: frame.chunkIndex = from.count(); break;
    case 15: frame.chunkCount = from.count(); break;
    case 16: frame.checksum = BigInt(from.head(UINT, 'an unsigned integer')); break;
    case 17: frame.isSequence = from.flag(); break;
    case 18: frame.forceKill = from.flag(); break;
    case 19: frame.credit = from.count(); break;
    case 20: frame.unbounded = from.flag(); break;
    case 21: frame.output = from.text(); break;
    case 100: frame.packed = from.count(); break;
    default: from.anything();
  }
}

function checked(frame: Frame): Frame {
  const name = frameName(frame.type);
  if (name === undefined) throw protocolError(`a frame has the unknown type ${frame.type}`);
  if (frame.type === FrameType.CHUNK) {
    required(frame.chunkIndex, frame, 'chunk_index');
    required(frame.checksum, frame, 'checksum');
  }
  if (frame.type === FrameType.CREDIT) required(frame.credit, frame, 'credit');
  if (frame.type === FrameType.POLICY) required(frame.meta?.network, frame, 'network');
  if (frame.output !== undefined && frame.type !== FrameType.STREAM_START) {
    throw protocolError(`a ${name} frame names an output`);
  }
  return frame;
}

function matchesBytes(text: string, bytes: Buffer, start: number): boolean {
  for (let at = text.length - 1; at >= 0; at--) {
    if (text.charCodeAt(at) !== bytes[start + at]) return false;
  }
  return true;
}

class Cursor {
  /** The key being read, for messages. */
  key: unknown;

  constructor(
    private readonly bytes: Buffer,
    public at: number,
    private readonly end: number,
  ) {}

  nextIs(major: number): boolean {
    return this.peek() >> 5 === major;
  }

  skipNull(): boolean {
    return this.peek() === NULL && ++this.at > 0;
  }

  head(major: number, expected: string): number | bigint {
    const size = headSize(this.peek());
    if (size === 0 || !this.nextIs(major)) throw this.wrong(expected);
    return headValue(this.bytes, this.advance(size), size);
  }

  count(): number {
    return Number(this.head(UINT, 'an unsigned integer'));
  }

  flag(): boolean {
    const byte = this.peek();
    if (byte !== TRUE && byte !== FALSE) throw this.wrong('a boolean');
    this.at++;
    return byte === TRUE;
  }

  id(): FrameId {
    const expected = '16 bytes or an unsigned integer';
    if (this.nextIs(UINT)) return this.head(UINT, expected);
    if (this.head(BYTES, expected) !== ID_BYTES) throw this.wrong(expected);
    return this.string('latin1', ID_BYTES);
  }

  text(): string {
    return this.string('utf8', Number(this.head(TEXT, 'text')));
  }

  payload(): Buffer {
    return this.bytes.subarray(this.advance(Number(this.head(BYTES, 'a byte string'))), this.at);
  }

  meta(): Meta {
    if (!this.nextIs(MAP)) throw this.wrong('a map');
    return this.anything() as Meta;
  }

  anything(): unknown {
    try {
      const decoded: [unknown, Uint8Array] = decodeFirst(this.bytes.subarray(this.at, this.end));
      this.at = this.end - decoded[1].length;
      return decoded[0];
    } catch (thrown) {
      const why = thrown instanceof RangeError ? 'nested too deeply' : (thrown as Error).message;
      throw this.wrong(`plain CBOR (${why})`);
    }
  }

  private string(encoding: 'latin1' | 'utf8', size: number): string {
    const start = this.advance(size);
    const key = this.key as number;
    const last = lastStrings[key];
    if (last?.length === size && matchesBytes(last, this.bytes, start)) return last;
    const text = this.bytes.toString(encoding, start, this.at);
    if (encoding === 'latin1' || (size <= MAX_CACHED_BYTES && text.length === size))
      lastStrings[key] = text;
    return text;
  }

  private peek(): number {
    if (this.at >= this.end) throw protocolError('a frame ends inside a value');
    return this.bytes[this.at] ?? 0;
  }

  /** Returns the offset before the step. */
  private advance(size: number): number {
    if (size > this.end - this.at) throw protocolError('a frame ends inside a value');
    this.at += size;
    return this.at - size;
  }

  private wrong(expected: string): Failure {
    const where = typeof this.key === 'number' ? `key ${this.key} of a frame` : 'a frame';
    return protocolError(`${where} is not ${expected}`);
  }
}
